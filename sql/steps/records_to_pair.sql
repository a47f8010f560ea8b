-- Lists the tenants that have to be paired, and sets their records aside.
-- Sorted, so that fetching one tenant skips the rest, in whatever order the files held them.
CREATE OR REPLACE TEMP TABLE records_to_pair AS
SELECT tenant_id, md5_number_lower(document_id) AS place, kind, packed, k.key
FROM placed_records ANTI JOIN work.paired_tenants USING (tenant_id)
ANTI JOIN work.settled_documents USING (tenant_id, document_id)
LEFT JOIN record_keys k USING (tenant_id, document_id)
WHERE tenant_id IS NOT NULL
ORDER BY tenant_id, place;

SELECT tenant_id, key, coalesce(invoice_count, 0), is_self_contained
FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)
LEFT JOIN (SELECT tenant_id, count(*) AS invoice_count FROM records_to_pair WHERE kind = 'invoice' GROUP BY ALL) USING (tenant_id)
ORDER BY tenant_id;
