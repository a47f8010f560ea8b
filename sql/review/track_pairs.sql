CREATE OR REPLACE TEMP TABLE pair_keys AS
SELECT unnest($tenant_ids::VARCHAR[]) AS tenant_id, md5(unnest($keys::VARCHAR[])) AS key;
DELETE FROM work.paired_tenants WHERE tenant_id IN (
    SELECT tenant_id FROM pair_keys now FULL JOIN work.decided_pairs before USING (tenant_id)
    WHERE now.key IS DISTINCT FROM before.key
);
DELETE FROM work.decided_pairs;
INSERT INTO work.decided_pairs FROM pair_keys;
