-- Documents whose records all bear their id and were all used, so that they stay paired while those are the same.
CREATE TABLE work.settled_documents (tenant_id VARCHAR, document_id VARCHAR, key VARCHAR);
