SELECT number, format_version FROM release;
