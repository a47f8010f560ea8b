SELECT DISTINCT tenant_id FROM internal.invoices UNION SELECT tenant_id FROM internal.unpaired ORDER BY ALL;
