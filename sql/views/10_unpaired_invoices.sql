CREATE OR REPLACE VIEW unpaired_invoices AS
SELECT tenant_id, id AS document_id, vendor, dated_on AS issue_date, total, reason, candidates, source_file, line_number
FROM internal.unpaired WHERE kind = 'invoice';
COMMENT ON VIEW unpaired_invoices IS 'One row for each invoice without a voucher, with the nearest vouchers.';
