-- Each packed part that is asked for, with its document's position among those wanted.
-- The parts are not joined to each other, which would copy them all into a hash table.
-- The tenants come apart too, as constants, so that the scans skip the others.
WITH wanted AS MATERIALIZED (
    SELECT unnest(range(len(own.ids))) AS position, unnest(own.tenants) AS tenant_id, unnest(own.ids) AS document_id
    FROM (SELECT from_json($wanted, '{"tenants": ["VARCHAR"], "ids": ["VARCHAR"]}') AS own)
)
SELECT position, 0, packed_invoice, packed_lines
FROM internal.invoices JOIN wanted USING (tenant_id, document_id) WHERE tenant_id IN $tenant_ids
UNION ALL
SELECT position, 2, packed, NULL
FROM internal.readings JOIN wanted USING (tenant_id, document_id) WHERE $with_readings AND tenant_id IN $tenant_ids
UNION ALL
SELECT position, 3, packed, NULL
FROM internal.results JOIN wanted USING (tenant_id, document_id) WHERE $with_results AND tenant_id IN $tenant_ids;
