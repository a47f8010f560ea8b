SELECT document_id, packed_invoice, packed_lines
FROM internal.invoices
WHERE tenant_id = $tenant_id AND document_id IN (SELECT unnest($ids::VARCHAR[]));
