CREATE OR REPLACE VIEW unpaired_vouchers AS
SELECT tenant_id, id AS voucher_id, vendor, dated_on AS booked_on, total, reason, candidates, source_file, line_number
FROM internal.unpaired WHERE kind = 'voucher';
COMMENT ON VIEW unpaired_vouchers IS 'One row for each voucher without an invoice, with the nearest invoices.';
