-- A file that was set aside whole is tried again: the cause may have been a time limit or a missing extra.
DELETE FROM work.read_files
WHERE source_file IN (SELECT source_file FROM internal.rejected_inputs WHERE step = 'reading' AND line_number IS NULL);
SELECT source_file, key FROM work.read_files;
