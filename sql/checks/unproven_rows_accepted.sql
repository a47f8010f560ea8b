SELECT tenant_id, document_id, journal_idx, table_idx, row_idx, amount
FROM internal.links JOIN internal.invoice_rows USING (tenant_id, document_id, table_idx, row_idx)
WHERE status = 'accepted' AND NOT is_proven AND method <> 'review'
ORDER BY ALL LIMIT 1000;
