SELECT table_idx, row_idx, role, text, amount, journal_idx, status, confidence, method
FROM internal.invoice_rows LEFT JOIN internal.links USING (tenant_id, document_id, table_idx, row_idx)
WHERE tenant_id = $tenant_id AND document_id = $document_id
ORDER BY table_idx, row_idx;
