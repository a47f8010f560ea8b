DELETE FROM work.stamps;
DELETE FROM internal.source_files;
