-- Forget the readings of invoices that changed or went, and count the invoices that have none.
DELETE FROM internal.readings r WHERE NOT EXISTS (
    FROM internal.invoices i
    WHERE i.tenant_id = r.tenant_id AND i.document_id = r.document_id AND md5($salt || i.invoice_fingerprint) = r.key
);
DELETE FROM internal.invoice_rows w WHERE NOT EXISTS (
    FROM internal.readings r WHERE r.tenant_id = w.tenant_id AND r.document_id = w.document_id
);

CREATE OR REPLACE TEMP TABLE invoices_to_read AS
SELECT row_number() OVER () - 1 AS position, * FROM (
    SELECT md5($salt || invoice_fingerprint) AS key, packed_invoice
    FROM internal.invoices ANTI JOIN internal.readings USING (tenant_id, document_id)
    ORDER BY tenant_id, vendor, issue_date, document_id
);
SELECT count(*) FROM invoices_to_read;
