SELECT tenant_id, list(document_id)
FROM (
    SELECT tenant_id, document_id FROM documents WHERE tenant_id IN (SELECT unnest($tenant_ids::VARCHAR[]))
    QUALIFY row_number() OVER (PARTITION BY tenant_id ORDER BY issue_date DESC, document_id) <= $count
)
GROUP BY tenant_id;
