CREATE OR REPLACE VIEW invoices AS
SELECT
    tenant_id, document_id, i.vendor, i.issue_date, i.currency, i.invoice_number, r.total, i.line_count,
    i.source_file, i.line_number, i.fingerprint
FROM internal.invoices i
LEFT JOIN internal.readings r USING (tenant_id, document_id);
COMMENT ON VIEW invoices IS 'One row for each invoice, booked or not.';
