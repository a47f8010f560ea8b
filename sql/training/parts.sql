-- What the chats of the invoices in `part_invoices` are made from.
CREATE OR REPLACE TEMP TABLE part_rows AS
SELECT position, table_idx, row_idx, role, heading, text, amount, rate_pct
FROM internal.invoice_rows JOIN part_invoices USING (tenant_id, document_id);

CREATE OR REPLACE TEMP TABLE part_lines AS
SELECT position, journal_idx, account_item_name, section_name, amount, answer, line_currency, portions
FROM line_results JOIN part_invoices USING (tenant_id, document_id);

CREATE TEMP TABLE IF NOT EXISTS shared_rows AS SELECT DISTINCT tenant_id, document_id, table_idx, row_idx FROM shares;
CREATE OR REPLACE TEMP TABLE part_links AS
SELECT position, journal_idx, table_idx, row_idx
FROM internal.links JOIN part_invoices USING (tenant_id, document_id)
ANTI JOIN shared_rows USING (tenant_id, document_id, table_idx, row_idx)
WHERE status = 'accepted';
