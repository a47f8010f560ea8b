-- The documents that each tenant had when a run last trained its model, with the keys of their results.
CREATE TABLE work.trained (tenant_id VARCHAR, document_id VARCHAR, key VARCHAR);
