-- The largest first, so that the workers finish together.
CREATE OR REPLACE TEMP TABLE documents_to_learn AS
WITH turns AS (
    SELECT
        tenant_id, document_id, issue_date,
        row_number() OVER (PARTITION BY tenant_id, vendor_key ORDER BY issue_date DESC, document_id) AS turn
    FROM internal.invoices JOIN vendor_keys USING (vendor)
    WHERE tenant_id IN (SELECT unnest($tenant_ids::VARCHAR[])) AND line_count > 0
)
SELECT tenant_id, list(document_id) AS ids
FROM (FROM turns QUALIFY row_number() OVER (PARTITION BY tenant_id ORDER BY turn, issue_date DESC, document_id) <= $count)
GROUP BY tenant_id ORDER BY count(*) DESC, tenant_id;
