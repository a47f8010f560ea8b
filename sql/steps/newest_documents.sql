SELECT document_id FROM documents WHERE tenant_id = $tenant_id ORDER BY issue_date DESC, document_id LIMIT $count;
