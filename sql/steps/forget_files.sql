-- Also drops what a run that was cut short left of a half-read file. The first lines of a file may stay.
DELETE FROM work.read_files WHERE source_file IN (SELECT unnest($source_files::VARCHAR[]));
CREATE OR REPLACE TEMP TABLE kept_lines AS
SELECT unnest($divided::VARCHAR[]) AS source_file, unnest($next_lines::INTEGER[]) AS next_line;

DELETE FROM work.read_stretches r
WHERE source_file NOT IN (SELECT source_file FROM work.read_files)
    AND NOT EXISTS (FROM kept_lines k WHERE k.source_file = r.source_file AND r.first_line < k.next_line);
DELETE FROM work.records r
WHERE source_file NOT IN (SELECT source_file FROM work.read_files)
    AND NOT EXISTS (FROM kept_lines k WHERE k.source_file = r.source_file AND r.line_numbers[1] < k.next_line);
DELETE FROM internal.rejected_inputs r
WHERE step = 'reading' AND source_file NOT IN (SELECT source_file FROM work.read_files)
    AND NOT EXISTS (FROM kept_lines k WHERE k.source_file = r.source_file AND r.line_number < k.next_line);
