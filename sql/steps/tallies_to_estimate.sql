-- Of the tenants that lack estimates. One that has only invoices left over has no tally.
CREATE OR REPLACE TEMP TABLE tallies_to_estimate AS
SELECT tenant_id, k.key, tally
FROM estimate_keys k ANTI JOIN work.estimated USING (tenant_id) LEFT JOIN work.tallies USING (tenant_id)
ORDER BY tenant_id;
