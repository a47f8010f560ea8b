-- Forget what was made from results, decisions or lists that have changed.
CREATE OR REPLACE TEMP TABLE tally_keys AS
WITH lists AS (
    SELECT t.tenant_id, md5(string_agg(l.fingerprint, ' ' ORDER BY l.fingerprint)) AS key
    FROM (SELECT DISTINCT tenant_id FROM internal.results) t JOIN work.company_lists l ON l.tenant_id IN ('', t.tenant_id)
    GROUP BY ALL
)
SELECT tenant_id, document_id, md5(concat($salt, r.key, r.packed, d.answers, CASE WHEN r.is_open THEN l.key END)) AS key
FROM internal.results r
SEMI JOIN (FROM internal.invoices WHERE line_count > 0) USING (tenant_id, document_id)
LEFT JOIN work.decided d USING (tenant_id, document_id)
LEFT JOIN lists l USING (tenant_id);

-- Each voucher that is left over may be that of an invoice that is.
CREATE OR REPLACE TEMP TABLE maybe_booked AS
WITH
    vouchers AS (
        SELECT tenant_id, count(*) AS left_over FROM unpaired_vouchers
        WHERE reason NOT IN ('reversed', 'transfer', 'superseded') GROUP BY ALL
    ),
    items AS (
        SELECT tenant_id, document_id, count(*) AS row_count
        FROM internal.invoice_rows SEMI JOIN unpaired_invoices USING (tenant_id, document_id)
        WHERE role = 'item' AND amount <> 0 GROUP BY ALL
    )
SELECT
    tenant_id, document_id, vendor, coalesce(row_count, 0) AS row_count,
    least(1, left_over / count(*) OVER (PARTITION BY tenant_id)) AS chance
FROM unpaired_invoices JOIN vouchers USING (tenant_id) LEFT JOIN items USING (tenant_id, document_id)
WHERE reason <> 'superseded';

CREATE OR REPLACE TEMP TABLE estimate_keys AS
SELECT tenant_id, concat($salt, sum(part)) AS key FROM (
    SELECT tenant_id, hash(document_id, key) AS part FROM tally_keys
    UNION ALL SELECT tenant_id, hash(m) FROM maybe_booked m
    UNION ALL SELECT t.tenant_id, hash(l.fingerprint)
    FROM (SELECT DISTINCT tenant_id FROM tally_keys) t JOIN work.company_lists l ON l.tenant_id IN ('', t.tenant_id)
) GROUP BY tenant_id;

DELETE FROM work.tallies t WHERE NOT EXISTS (
    FROM tally_keys k WHERE k.tenant_id = t.tenant_id AND k.document_id = t.document_id AND k.key = t.key
);
DELETE FROM work.estimated e WHERE NOT EXISTS (FROM estimate_keys k WHERE k.tenant_id = e.tenant_id AND k.key = e.key);
DELETE FROM internal.estimates WHERE tenant_id NOT IN (SELECT tenant_id FROM work.estimated);
DELETE FROM internal.losses WHERE tenant_id NOT IN (SELECT tenant_id FROM work.estimated);
