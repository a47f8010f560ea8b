SELECT table_name FROM duckdb_tables() WHERE database_name = 'state' AND schema_name = 'internal' ORDER BY ALL;
