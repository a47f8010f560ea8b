CREATE OR REPLACE VIEW model_results AS FROM internal.model_results;
COMMENT ON VIEW model_results IS 'One row for each invoice that a model was asked about.';
