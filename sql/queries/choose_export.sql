SET VARIABLE every = $every;
SET VARIABLE tenant = $tenant_id::VARCHAR;
CREATE TEMP VIEW exported AS
SELECT * FROM labels.main.labels
WHERE (getvariable('every') OR status = 'accepted') AND tenant_id = coalesce(getvariable('tenant'), tenant_id)
ORDER BY tenant_id, document_id, journal_idx, table_idx, row_idx;
