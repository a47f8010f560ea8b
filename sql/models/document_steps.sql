FROM model_steps WHERE tenant_id = $tenant_id AND document_id = $document_id ORDER BY step_idx;
