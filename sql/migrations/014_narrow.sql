ALTER TABLE work.batches ADD COLUMN is_narrow BOOLEAN DEFAULT false;
