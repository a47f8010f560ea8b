CREATE TEMP TABLE splits AS
SELECT * EXCLUDE (file_row_number) FROM read_parquet($file, file_row_number = true, hive_partitioning = false)
WHERE file_row_number BETWEEN $first AND $last;
