CREATE OR REPLACE TEMP VIEW placed_records AS
SELECT r.*, coalesce(t.tenant_id, nullif(r.named_tenant, '')) AS tenant_id, t.fault
FROM (SELECT *, rowid AS row_id, strlen(packed) AS byte_count FROM work.records) r
LEFT JOIN work.record_tenants t
    ON (t.source_file, t.kind, t.document_id, '') = (r.source_file, r.kind, r.document_id, r.named_tenant);

INSERT INTO internal.rejected_inputs BY NAME
SELECT 'tenants' AS step, source_file, unnest(line_numbers) AS line_number, fault AS reason
FROM placed_records WHERE fault IS NOT NULL;
