CREATE TEMP VIEW row_examples AS
SELECT split, l.* EXCLUDE (status)
FROM accepted_labels l JOIN splits USING (tenant_id, document_id)
ORDER BY tenant_id, document_id, table_idx, row_idx;

CREATE TEMP VIEW share_examples AS
SELECT split, s.* EXCLUDE (status)
FROM shares s JOIN splits USING (tenant_id, document_id)
WHERE status = 'accepted'
ORDER BY tenant_id, document_id, table_idx, row_idx, journal_idx;
