-- Each side is filtered before the join, so that memory follows the batch and not the tenant.
-- The tenants come apart, as constants, so that the scans skip the others.
WITH
    wanted AS MATERIALIZED (
        SELECT own.tenant_id, unnest(own.ids) AS document_id
        FROM (SELECT unnest(from_json($wanted, '[{"tenant_id": "VARCHAR", "ids": ["VARCHAR"]}]')) AS own)
    ),
    i AS (FROM internal.invoices SEMI JOIN wanted USING (tenant_id, document_id) WHERE tenant_id IN $tenant_ids),
    t AS (FROM internal.readings SEMI JOIN wanted USING (tenant_id, document_id) WHERE tenant_id IN $tenant_ids),
    r AS (FROM internal.results SEMI JOIN wanted USING (tenant_id, document_id) WHERE tenant_id IN $tenant_ids)
SELECT tenant_id, document_id, i.packed_invoice, i.packed_lines, t.packed, r.packed
FROM i JOIN t USING (tenant_id, document_id) LEFT JOIN r USING (tenant_id, document_id);
