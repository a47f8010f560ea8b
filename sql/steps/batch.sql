SELECT tenant_size, document_ids, known_ids, retried FROM work.batches WHERE tenant_id = $tenant_id AND number = $number;
