CREATE OR REPLACE VIEW model_calls AS FROM internal.model_calls;
COMMENT ON VIEW model_calls IS 'One row for each request that was sent to label an invoice or, with no ids, to read a file, in any run. A cached reply has none.';
