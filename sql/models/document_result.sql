FROM model_results WHERE tenant_id = $tenant_id AND document_id = $document_id;
