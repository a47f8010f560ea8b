SELECT tenant_id, document_id, journal_idx, table_idx, row_idx, 'row' AS missing
FROM internal.links ANTI JOIN internal.invoice_rows USING (tenant_id, document_id, table_idx, row_idx)
UNION ALL
SELECT tenant_id, document_id, journal_idx, table_idx, row_idx, 'line'
FROM internal.links ANTI JOIN internal.journal_lines USING (tenant_id, document_id, journal_idx)
ORDER BY ALL LIMIT 1000;
