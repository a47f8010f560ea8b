-- Lists the records of the tenants that have to be paired, in a row for each share of a tenant. A record is listed
-- with where it begins if their contents are written out as they are stored. Gives the parts in which to do that.
CREATE OR REPLACE TEMP TABLE records_as_stored AS
SELECT
    row_id, byte_count, tenant_id, (md5_number(document_id) >> 64)::UBIGINT AS place, kind,
    if(kind = 'invoice', k.key, NULL) AS key
FROM placed_records SEMI JOIN (FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)) USING (tenant_id)
ANTI JOIN work.settled_documents USING (tenant_id, document_id)
LEFT JOIN record_keys k USING (tenant_id, document_id)
ORDER BY row_id;

-- Records that all carry their document's id can be split by it; a voucher without one may fit any invoice.
CREATE OR REPLACE TEMP TABLE tenants_to_pair AS
SELECT tenant_id, key, if(is_self_contained, ceil(coalesce(invoice_count, 1) / $batch_size), 1)::BIGINT AS share_count
FROM tenant_keys ANTI JOIN work.paired_tenants USING (tenant_id)
LEFT JOIN (
    SELECT tenant_id, count(*) AS invoice_count FROM records_as_stored WHERE kind = 'invoice' GROUP BY ALL
) USING (tenant_id);

-- Each share is an equal stretch of the places, and a tenant's last one has its key.
CREATE OR REPLACE TEMP TABLE shares_to_pair AS
WITH listed AS (
    SELECT
        tenant_id, (place::HUGEINT * share_count >> 64)::BIGINT AS share,
        string_agg(concat(start, ' ', byte_count, ' ', kind, ' ', r.key), ',') AS listing
    FROM (SELECT *, (sum(byte_count) OVER (ROWS UNBOUNDED PRECEDING) - byte_count)::BIGINT AS start FROM records_as_stored) r
    JOIN tenants_to_pair USING (tenant_id)
    GROUP BY ALL
)
SELECT tenant_id, coalesce(listing, '') AS listing, if(share = share_count - 1, key, NULL) AS key
FROM (SELECT *, unnest(range(share_count)) AS share FROM tenants_to_pair) LEFT JOIN listed USING (tenant_id, share)
ORDER BY tenant_id, share;

SELECT min(row_id), max(row_id), count(*) FROM records_as_stored GROUP BY rowid // $part_size ORDER BY ALL;
