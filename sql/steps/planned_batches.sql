-- Sets the batches aside, and gives the wave and size of each. The largest go first, so that the workers finish together.
CREATE OR REPLACE TEMP TABLE planned_batches AS
SELECT tenant_id, number, wave, is_narrow, tenant_size, known_ids, len(retried) > 0 AS has_retries, ids, keys, answers
FROM work.batches
JOIN (
    SELECT tenant_id, number, list(document_id) AS ids, list(key) AS keys, list(answers) AS answers
    FROM (SELECT tenant_id, number, unnest(document_ids) AS document_id FROM work.batches)
    JOIN documents USING (tenant_id, document_id)
    GROUP BY ALL
) USING (tenant_id, number)
ORDER BY wave, len(ids) DESC, tenant_id, number;
SELECT wave, len(ids) FROM planned_batches;
