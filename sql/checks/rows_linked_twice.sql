-- A row has either one link, or one share in each of several lines. Counting the lines of every row would cost far more.
WITH repeated AS (
    SELECT tenant_id, document_id, table_idx, row_idx FROM internal.links GROUP BY ALL HAVING count(*) > 1
)
SELECT tenant_id, document_id, table_idx, row_idx, count(*) AS link_count
FROM internal.links SEMI JOIN repeated USING (tenant_id, document_id, table_idx, row_idx)
GROUP BY ALL
HAVING count(share) < count(*) OR count(DISTINCT journal_idx) < count(*)
ORDER BY ALL LIMIT 1000;
