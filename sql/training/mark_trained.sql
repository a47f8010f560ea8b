DELETE FROM state.work.trained
WHERE tenant_id IN (SELECT unnest($tenant_ids::VARCHAR[])) OR tenant_id NOT IN (SELECT tenant_id FROM internal.results);
INSERT INTO state.work.trained
SELECT tenant_id, document_id, key FROM internal.results WHERE tenant_id IN (SELECT unnest($tenant_ids::VARCHAR[]));
