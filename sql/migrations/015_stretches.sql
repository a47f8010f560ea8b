-- The stretches of a large JSON Lines file whose records are all stored. They outlive a change further on in the file.
CREATE TABLE work.read_stretches (source_file VARCHAR, first_line INTEGER, key VARCHAR);
