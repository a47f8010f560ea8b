DELETE FROM work.gold WHERE source_file IS NOT NULL;
DELETE FROM internal.rejected_inputs WHERE step = 'gold';
