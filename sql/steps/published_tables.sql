-- Each with its columns as a release declares them, and their values. What only tells a run what to redo is left out.
-- A packed column is compressed already, and DuckDB would spend most of the time on trying again.
-- As bytes it is a quarter smaller than as the text that the workers' JSON needs.
SELECT
    table_name,
    string_agg(name || ' ' || if(is_packed, 'BLOB USING COMPRESSION uncompressed', data_type), ', ' ORDER BY column_index),
    string_agg(if(is_packed, 'from_base64(' || name || ')', name), ', ' ORDER BY column_index)
FROM (SELECT *, '"' || column_name || '"' AS name, column_name LIKE 'packed%' AS is_packed FROM duckdb_columns())
WHERE database_name = 'state' AND schema_name = 'internal'
    AND table_name || '.' || column_name NOT IN ('invoices.codings', 'invoices.invoice_fingerprint', 'readings.key')
GROUP BY table_name ORDER BY table_name;
