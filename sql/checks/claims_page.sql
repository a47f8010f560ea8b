-- As JSON, which a worker takes apart. A share is text, so that it never becomes a float.
SELECT tenant_id, document_id, key, to_json(list({'journal_idx': journal_idx, 'is_unprinted': is_unprinted, 'links': links}))
FROM (
    SELECT
        tenant_id, document_id, key, journal_idx, is_unprinted,
        list({'row': [table_idx, row_idx], 'share': share::VARCHAR}) FILTER (row_idx IS NOT NULL) AS links
    FROM claims WHERE position >= $start AND position < $stop GROUP BY ALL
)
GROUP BY ALL ORDER BY tenant_id, document_id;
