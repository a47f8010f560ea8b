CREATE OR REPLACE VIEW model_steps AS FROM internal.model_steps;
COMMENT ON VIEW model_steps IS 'One row for each turn behind model_results: an answer, a plan, code, a review or feedback.';
