SELECT document_id
FROM internal.invoices
WHERE tenant_id = $tenant_id AND line_count > 0
ORDER BY row_number() OVER (PARTITION BY vendor ORDER BY issue_date DESC, document_id), issue_date DESC, document_id
LIMIT $count;
