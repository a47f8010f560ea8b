-- Which of the reviewers' pairs each tenant was last paired with.
CREATE TABLE work.decided_pairs (tenant_id VARCHAR, key VARCHAR);
