-- The solver's own result for each document that was put to a model, so that it can be asked again without solving.
-- `digest` is that of the stored result: once the solver replaces that, the row is stale.
CREATE TABLE work.consulted (
    tenant_id VARCHAR, document_id VARCHAR, key VARCHAR, digest VARCHAR, is_final BOOLEAN, solver_packed VARCHAR
);
CREATE TABLE internal.model_results (
    tenant_id VARCHAR, document_id VARCHAR, method VARCHAR, model VARCHAR, lines_asked INTEGER, lines_answered INTEGER,
    lines_changed INTEGER, failure VARCHAR, detail VARCHAR, seconds DOUBLE
);
CREATE TABLE internal.model_steps (
    tenant_id VARCHAR, document_id VARCHAR, step_idx INTEGER, vote INTEGER, kind VARCHAR, text VARCHAR, output VARCHAR
);
-- Every request that was sent for a document, in whichever run.
CREATE TABLE internal.model_calls (
    tenant_id VARCHAR, document_id VARCHAR, asked_at TIMESTAMP, role VARCHAR, model VARCHAR, input_tokens BIGINT,
    output_tokens BIGINT, cost DECIMAL(38, 12), seconds DOUBLE, failure VARCHAR
);
