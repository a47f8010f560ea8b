CREATE TABLE IF NOT EXISTS migrations (name VARCHAR);
SELECT name FROM migrations;
