CREATE OR REPLACE TEMP TABLE documents AS
SELECT
    tenant_id, document_id, vendor_key, issue_date, codings, fingerprint, answers,
    -- The first half is of the method and the document, and the second of what reviewers and lists say about it.
    left(md5($salt || fingerprint), 16) || left(md5(coalesce(answers, '') || coalesce(m.key, '')), 16) AS key,
    NULL::VARCHAR AS held_with
FROM internal.invoices JOIN vendor_keys USING (vendor)
LEFT JOIN work.decided USING (tenant_id, document_id)
LEFT JOIN work.mentions m USING (tenant_id, document_id)
WHERE line_count > 0
ORDER BY tenant_id;
