-- Lists the tenants that have to be paired, and sets their records aside: as they are stored, and in the same order
-- as the tenants. `start` is where one begins if their contents are written out as they are stored.
CREATE OR REPLACE TEMP VIEW unsettled_records AS
FROM placed_records SEMI JOIN (FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)) USING (tenant_id)
ANTI JOIN work.settled_documents USING (tenant_id, document_id);

CREATE OR REPLACE TEMP TABLE records_as_stored AS
SELECT row_id, byte_count, tenant_id, (md5_number(document_id) >> 64)::UBIGINT AS place, kind, k.key
FROM unsettled_records r LEFT JOIN record_keys k USING (tenant_id, document_id)
ORDER BY row_id;

CREATE OR REPLACE TEMP TABLE records_to_pair AS
SELECT place, kind, (sum(byte_count) OVER (ROWS UNBOUNDED PRECEDING) - byte_count)::BIGINT AS start, byte_count, key
FROM records_as_stored
ORDER BY tenant_id, place;

SELECT tenant_id, key, coalesce(record_count, 0), coalesce(invoice_count, 0), is_self_contained
FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)
LEFT JOIN (
    SELECT tenant_id, count(*) AS record_count, count(*) FILTER (kind = 'invoice') AS invoice_count
    FROM records_as_stored GROUP BY ALL
) USING (tenant_id)
ORDER BY tenant_id;
