CREATE OR REPLACE VIEW accepted_labels AS SELECT * FROM labels WHERE status = 'accepted';
COMMENT ON VIEW accepted_labels IS 'The links that are sure enough to train on unread.';
