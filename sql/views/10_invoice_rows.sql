CREATE OR REPLACE VIEW invoice_rows AS
SELECT
    tenant_id, document_id, table_idx, row_idx, role, text AS row_text, amount AS row_amount, quantity, unit_price,
    rate_pct, heading AS row_heading, cells, page, is_proven, repairs
FROM internal.invoice_rows;
COMMENT ON VIEW invoice_rows IS 'One row for each printed row of an invoice, with what it was understood to be.';
