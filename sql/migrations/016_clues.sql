-- What a stretch of a journal shows of the file's spelling, under a key that leaves that spelling out.
ALTER TABLE work.read_stretches ADD COLUMN clues_key VARCHAR;
ALTER TABLE work.read_stretches ADD COLUMN clues VARCHAR;
