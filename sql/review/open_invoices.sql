WITH
    also AS (SELECT unnest($tenant_ids::VARCHAR[]) AS tenant_id, unnest($document_ids::VARCHAR[]) AS document_id),
    open_lines AS (
        SELECT tenant_id, document_id, list(reason ORDER BY journal_idx) AS reasons
        FROM internal.line_results WHERE status <> 'accepted' GROUP BY ALL
    ),
    -- Learning can settle a line that has rows which add up; it does little for one that has none.
    in_doubt AS (SELECT DISTINCT tenant_id, document_id FROM internal.line_results WHERE status = 'ambiguous'),
    open_rows AS (
        SELECT tenant_id, document_id, list(text ORDER BY table_idx, row_idx) AS open_rows
        FROM internal.invoice_rows
        SEMI JOIN in_doubt USING (tenant_id, document_id)
        ANTI JOIN (FROM internal.links WHERE status = 'accepted') USING (tenant_id, document_id, table_idx, row_idx)
        WHERE role = 'item' AND amount <> 0
        GROUP BY ALL
    ),
    booked AS (
        SELECT tenant_id, document_id, vendor, issue_date, count(*) OVER (PARTITION BY tenant_id, vendor) AS vendor_invoice_count
        FROM internal.invoices WHERE line_count > 0
    )
SELECT booked.*, coalesce(reasons, []) AS reasons, coalesce(open_rows, []) AS open_rows
FROM booked
SEMI JOIN (SELECT tenant_id, document_id FROM open_lines UNION FROM also) USING (tenant_id, document_id)
LEFT JOIN open_lines USING (tenant_id, document_id)
LEFT JOIN open_rows USING (tenant_id, document_id);
