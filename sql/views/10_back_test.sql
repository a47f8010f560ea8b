CREATE OR REPLACE VIEW back_test AS SELECT * EXCLUDE (source) FROM internal.evaluations WHERE source = 'back-test';
COMMENT ON VIEW back_test IS 'One row for each case that was made from proven links and labelled again.';
