-- The range lets DuckDB skip the other row groups.
SELECT packed FROM work.records
WHERE rowid BETWEEN $first AND $last AND rowid IN (SELECT unnest(from_json($row_ids, '["BIGINT"]')))
ORDER BY rowid;
