WITH current_results AS (
    FROM internal.line_results
    SEMI JOIN (FROM internal.results SEMI JOIN documents USING (tenant_id, document_id, key)) USING (tenant_id, document_id)
)
SELECT tenant_id, document_id, journal_idx, count(status) AS result_count
FROM internal.journal_lines LEFT JOIN current_results USING (tenant_id, document_id, journal_idx)
GROUP BY ALL HAVING count(status) <> 1 ORDER BY ALL LIMIT 1000;
