-- The largest first, so that the workers finish together.
SELECT tenant_id, number, wave, is_narrow, tenant_size, known_ids, len(retried) > 0, ids, keys, answers
FROM work.batches
JOIN (
    SELECT tenant_id, number, list(document_id) AS ids, list(key) AS keys, list(answers) AS answers
    FROM (SELECT tenant_id, number, unnest(document_ids) AS document_id FROM work.batches)
    JOIN documents USING (tenant_id, document_id)
    GROUP BY ALL
) USING (tenant_id, number)
ORDER BY len(ids) DESC, tenant_id, number;
