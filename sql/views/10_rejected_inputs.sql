CREATE OR REPLACE VIEW rejected_inputs AS
SELECT source_file, line_number, reason FROM internal.rejected_inputs ORDER BY ALL;
COMMENT ON VIEW rejected_inputs IS 'One row for each file or record that was set aside.';
