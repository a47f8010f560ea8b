CREATE OR REPLACE VIEW source_files AS SELECT source_file, kind, byte_count, sha256 FROM internal.source_files;
COMMENT ON VIEW source_files IS 'One row for each file that the release was made from.';
