FROM invoices WHERE document_id = $document_id AND tenant_id = coalesce($tenant_id, tenant_id) ORDER BY tenant_id;
