CREATE OR REPLACE VIEW voucher_pairs AS
SELECT tenant_id, document_id, voucher_id, basis, line_count FROM internal.voucher_pairs;
COMMENT ON VIEW voucher_pairs IS 'One row for each voucher and the invoice that it books.';
