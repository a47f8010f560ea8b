-- Sets the batches aside, and counts their documents.
CREATE OR REPLACE TEMP TABLE documents_to_tally AS
SELECT
    tenant_id, list(document_id ORDER BY document_id) AS ids, list(key ORDER BY document_id) AS keys,
    list(answers ORDER BY document_id) AS answers
FROM (
    SELECT *, (row_number() OVER (PARTITION BY tenant_id ORDER BY document_id) - 1) // $size AS batch
    FROM tally_keys ANTI JOIN work.tallies USING (tenant_id, document_id) LEFT JOIN work.decided USING (tenant_id, document_id)
)
GROUP BY tenant_id, batch ORDER BY tenant_id, batch;
SELECT coalesce(sum(len(ids)), 0) FROM documents_to_tally;
