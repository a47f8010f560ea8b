SELECT tenant_id, document_id, table_idx, row_idx, count(*) AS link_count
FROM internal.links GROUP BY ALL HAVING count(*) > 1 ORDER BY ALL LIMIT 1000;
