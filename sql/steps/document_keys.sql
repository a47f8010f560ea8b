SELECT document_id, key, answers
FROM documents
WHERE tenant_id = $tenant_id AND document_id IN (SELECT unnest($ids::VARCHAR[]));
