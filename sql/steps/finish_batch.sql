DELETE FROM work.batches WHERE tenant_id = $tenant_id AND number = $number;
