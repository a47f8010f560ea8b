-- The largest first, so that the workers finish together.
SELECT tenant_id, number, wave, len(document_ids) AS size FROM work.batches ORDER BY size DESC, tenant_id, number;
