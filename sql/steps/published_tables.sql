-- Each with its columns, as a release declares them.
-- A packed column is compressed already, and DuckDB would spend most of the time on trying again.
SELECT table_name, string_agg(
    concat('"', column_name, '" ', data_type, CASE WHEN column_name LIKE 'packed%' THEN ' USING COMPRESSION uncompressed' END),
    ', ' ORDER BY column_index
)
FROM duckdb_columns() WHERE database_name = 'state' AND schema_name = 'internal'
GROUP BY table_name ORDER BY table_name;
