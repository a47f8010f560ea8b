-- Forget the readings of invoices that changed or went, and count the invoices that have none.
-- A reading may ask the invoice's lines and the vendor's two invoices before it, so they are part of its key.
CREATE OR REPLACE TEMP TABLE reading_keys AS
SELECT
    tenant_id, document_id, vendor, issue_date,
    CASE WHEN vendor <> '' THEN lag(document_id, 2) OVER by_date END AS older_id,
    CASE WHEN vendor <> '' THEN lag(document_id, 1) OVER by_date END AS newer_id,
    md5(concat($salt, fingerprint, lag(invoice_fingerprint, 2) OVER by_date, lag(invoice_fingerprint, 1) OVER by_date)) AS key
FROM internal.invoices
WINDOW by_date AS (PARTITION BY tenant_id, vendor ORDER BY issue_date NULLS LAST, document_id);

DELETE FROM internal.readings r WHERE NOT EXISTS (
    FROM reading_keys k WHERE k.tenant_id = r.tenant_id AND k.document_id = r.document_id AND k.key = r.key
);
DELETE FROM internal.invoice_rows w WHERE NOT EXISTS (
    FROM internal.readings r WHERE r.tenant_id = w.tenant_id AND r.document_id = w.document_id
);

CREATE OR REPLACE TEMP TABLE invoices_to_read AS
SELECT tenant_id, key, document_id, older_id, newer_id
FROM reading_keys ANTI JOIN internal.readings USING (tenant_id, document_id)
ORDER BY tenant_id, vendor, issue_date, document_id;
SELECT count(*) FROM invoices_to_read;
