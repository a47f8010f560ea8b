-- Lists the tenants that have to be paired, and sets the keys of their records aside in the same order.
CREATE OR REPLACE TEMP VIEW unsettled_records AS
FROM placed_records SEMI JOIN (FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)) USING (tenant_id)
ANTI JOIN work.settled_documents USING (tenant_id, document_id);

CREATE OR REPLACE TEMP TABLE records_to_pair AS
SELECT (md5_number(document_id) >> 64)::UBIGINT AS place, kind, r.key AS record_key, k.key
FROM unsettled_records r LEFT JOIN record_keys k USING (tenant_id, document_id)
ORDER BY tenant_id, place;

SELECT tenant_id, key, coalesce(record_count, 0), coalesce(invoice_count, 0), is_self_contained
FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)
LEFT JOIN (
    SELECT tenant_id, count(*) AS record_count, count(*) FILTER (kind = 'invoice') AS invoice_count
    FROM unsettled_records GROUP BY ALL
) USING (tenant_id)
ORDER BY tenant_id;
