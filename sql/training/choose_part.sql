CREATE OR REPLACE TEMP TABLE part_invoices AS
SELECT (rowid - $first)::INTEGER AS position, tenant_id, document_id, vendor, issue_date, currency, is_whole
FROM chat_keys WHERE rowid BETWEEN $first AND $last AND rowid IN (SELECT unnest(from_json($positions, '["BIGINT"]')));
