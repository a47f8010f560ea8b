-- How many of a tenant's documents were new or corrected since its back-test, for each run that found some.
CREATE TABLE work.changes_since_back_test (tenant_id VARCHAR, document_count INTEGER);
