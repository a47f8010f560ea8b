-- The invoices in the order of their chats, each with a key that changes whenever those may.
CREATE TEMP TABLE chat_keys AS
SELECT
    split, (md5_number(concat(to_json([$salt, tenant_id, document_id]), fingerprint, reading, result)) >> 64)::UBIGINT AS key,
    s.* EXCLUDE (split)
FROM splits s
JOIN internal.invoices USING (tenant_id, document_id)
JOIN (SELECT tenant_id, document_id, hash(packed) AS reading FROM internal.readings) USING (tenant_id, document_id)
JOIN (SELECT tenant_id, document_id, hash(packed) AS result FROM internal.results) USING (tenant_id, document_id)
ORDER BY tenant_id, document_id;
