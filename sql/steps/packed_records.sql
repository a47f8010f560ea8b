-- The range lets DuckDB skip the other row groups.
SELECT packed FROM work.records
WHERE rowid BETWEEN $first AND $last
    AND rowid IN (SELECT row_id FROM records_as_stored WHERE row_id BETWEEN $first AND $last)
ORDER BY rowid;
