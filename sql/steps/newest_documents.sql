-- The largest first, so that the workers finish together.
CREATE OR REPLACE TEMP TABLE newest_documents AS
SELECT tenant_id, list(document_id) AS ids
FROM (
    SELECT tenant_id, document_id FROM documents WHERE tenant_id IN (SELECT unnest($tenant_ids::VARCHAR[]))
    QUALIFY row_number() OVER (PARTITION BY tenant_id ORDER BY issue_date DESC, document_id) <= $count
)
GROUP BY tenant_id ORDER BY count(*) DESC, tenant_id;
