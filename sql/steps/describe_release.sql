CREATE TABLE internal.release AS
SELECT unnest(from_json_strict($manifest, '{
    "number": "INTEGER", "format_version": "INTEGER", "published_at": "TIMESTAMP", "content_fingerprint": "VARCHAR",
    "input_fingerprint": "VARCHAR", "rowledger_version": "VARCHAR", "code_version": "VARCHAR", "run_id": "VARCHAR",
    "settings": "JSON", "counts": "JSON", "scores": "JSON"
}'));
CREATE VIEW release AS SELECT * EXCLUDE (scores) FROM internal.release;
COMMENT ON VIEW release IS 'One row: what this file is, and what it was made from.';
