-- Whole files first, as one of them usually explains the rest.
FROM rejected_inputs ORDER BY line_number IS NOT NULL, source_file, line_number LIMIT $count;
