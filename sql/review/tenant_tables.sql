SELECT table_name FROM duckdb_columns()
WHERE database_name = current_database() AND schema_name = 'internal' AND column_name = 'tenant_id';
