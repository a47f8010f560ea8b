SELECT source_file, stamp, sha256 FROM work.stamps JOIN internal.source_files USING (source_file);
