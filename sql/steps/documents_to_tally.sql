-- Sets the batches aside, and counts their documents. A batch that is all of a tenant to be estimated has its key.
CREATE OR REPLACE TEMP TABLE documents_to_tally AS
WITH
    batches AS (
        SELECT tenant_id, batch, list_sort(list({'id': document_id, 'key': key, 'answers': answers})) AS documents
        FROM (
            SELECT *, (row_number() OVER (PARTITION BY tenant_id ORDER BY document_id) - 1) // $size AS batch
            FROM tally_keys ANTI JOIN work.tallies USING (tenant_id, document_id)
            LEFT JOIN work.decided USING (tenant_id, document_id)
        )
        GROUP BY ALL
    ),
    due AS (
        SELECT tenant_id, key, size
        FROM estimate_keys ANTI JOIN work.estimated USING (tenant_id)
        JOIN (SELECT tenant_id, count(*) AS size FROM tally_keys GROUP BY ALL) USING (tenant_id)
    )
SELECT
    tenant_id, [own.id FOR own IN documents] AS ids, [own.key FOR own IN documents] AS keys,
    [own.answers FOR own IN documents] AS answers, CASE WHEN len(documents) = size THEN key END AS estimate_key
FROM batches LEFT JOIN due USING (tenant_id)
ORDER BY tenant_id, batch;
SELECT coalesce(sum(len(ids)), 0) FROM documents_to_tally;
