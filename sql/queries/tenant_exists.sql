SELECT true FROM invoices WHERE tenant_id = $tenant_id LIMIT 1;
