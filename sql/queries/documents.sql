-- Each side is filtered before the join, so that memory follows the batch and not the tenant.
WITH
    wanted AS (SELECT unnest($ids::VARCHAR[]) AS document_id),
    i AS (FROM internal.invoices SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    t AS (FROM internal.readings SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    r AS (FROM internal.results SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id)
SELECT i.packed_invoice, i.packed_lines, t.packed, r.packed
FROM i JOIN t USING (document_id) LEFT JOIN r USING (document_id)
ORDER BY document_id;
