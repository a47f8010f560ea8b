SELECT sha256 FROM internal.source_files;
