-- Forget the tenants whose records or vendors' aliases changed or went. Their settled documents stay.
-- The first of the aliases are for a tenant that has no list of its own.
-- The shift gives what md5_number_lower does, which is a macro and five times as slow.
CREATE OR REPLACE TEMP TABLE tenant_keys AS
SELECT
    tenant_id,
    $salt || ($aliases::VARCHAR[])[coalesce(nullif(list_position($owners::VARCHAR[], tenant_id), 0), 1)] AS salt,
    md5(salt || sum((md5_number(r.key) >> 64)::UBIGINT)) AS key, bool_and(is_self_contained) AS is_self_contained
FROM placed_records r WHERE tenant_id IS NOT NULL GROUP BY tenant_id;

-- A run for some tenants keeps the others as they were paired, and adds none that the last release lacks.
DELETE FROM tenant_keys
WHERE len($only::VARCHAR[]) > 0 AND NOT list_contains($only::VARCHAR[], tenant_id)
    AND (tenant_id IN (SELECT tenant_id FROM work.paired_tenants) OR NOT list_contains($published::VARCHAR[], tenant_id));

DELETE FROM work.paired_tenants p
WHERE (len($only::VARCHAR[]) = 0 OR list_contains($only::VARCHAR[], tenant_id))
    AND key NOT IN (SELECT key FROM tenant_keys k WHERE k.tenant_id = p.tenant_id);

-- A voucher without an id may fit any invoice, and a reviewer may give it to any.
CREATE OR REPLACE TEMP TABLE record_keys AS
SELECT tenant_id, document_id, md5(salt || sum((md5_number(r.key) >> 64)::UBIGINT)) AS key
FROM placed_records r JOIN tenant_keys k USING (tenant_id) ANTI JOIN work.paired_tenants USING (tenant_id)
WHERE k.is_self_contained AND tenant_id NOT IN (SELECT unnest($reviewed::VARCHAR[]))
GROUP BY tenant_id, document_id, salt;
DELETE FROM work.settled_documents s
WHERE tenant_id NOT IN (SELECT tenant_id FROM work.paired_tenants) AND NOT EXISTS (
    FROM record_keys k WHERE k.tenant_id = s.tenant_id AND k.document_id = s.document_id AND k.key = s.key
);

CREATE OR REPLACE TEMP TABLE unsettled AS
SELECT tenant_id, document_id
FROM internal.invoices ANTI JOIN work.paired_tenants USING (tenant_id)
ANTI JOIN work.settled_documents USING (tenant_id, document_id);
DELETE FROM internal.invoices d USING unsettled u WHERE d.tenant_id = u.tenant_id AND d.document_id = u.document_id;
DELETE FROM internal.journal_lines d USING unsettled u WHERE d.tenant_id = u.tenant_id AND d.document_id = u.document_id;
DELETE FROM internal.voucher_pairs d USING unsettled u WHERE d.tenant_id = u.tenant_id AND d.document_id = u.document_id;
DELETE FROM internal.coding_history d USING unsettled u WHERE d.tenant_id = u.tenant_id AND d.document_id = u.document_id;
DELETE FROM internal.unpaired WHERE tenant_id NOT IN (SELECT tenant_id FROM work.paired_tenants);
DELETE FROM internal.rejected_inputs
WHERE step = 'pairing' AND tenant_id NOT IN (SELECT tenant_id FROM work.paired_tenants);
