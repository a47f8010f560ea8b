-- What a narrow batch learned comes with a negative number. For each subject, it replaces what rests on no more invoices.
DELETE FROM internal.facts f
USING (
    SELECT tenant_id, kind, subject, max(invoice_count) FILTER (batch < 0) = max(invoice_count) AS is_replaced
    FROM internal.facts SEMI JOIN (FROM internal.facts WHERE batch < 0) USING (tenant_id, kind, subject)
    GROUP BY ALL
) s
WHERE f.tenant_id = s.tenant_id AND f.kind = s.kind AND f.subject = s.subject AND (f.batch >= 0) = s.is_replaced;
UPDATE internal.facts SET batch = -1 - batch WHERE batch < 0;
