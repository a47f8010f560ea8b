-- Also drops what a run that was cut short left of a half-read file.
DELETE FROM work.read_files WHERE source_file IN (SELECT unnest($source_files::VARCHAR[]));
DELETE FROM work.records WHERE source_file NOT IN (SELECT source_file FROM work.read_files);
DELETE FROM internal.rejected_inputs
WHERE step = 'reading' AND source_file NOT IN (SELECT source_file FROM work.read_files);
