-- When each tenant's documents last changed, for the freshness check.
CREATE OR REPLACE TEMP TABLE arrived AS
SELECT tenant_id, key, coalesce(changed_at, make_timestamp(epoch_us(now()))) AS changed_at
FROM (SELECT tenant_id, sum((md5_number(fingerprint) >> 64)::UBIGINT)::VARCHAR AS key FROM documents GROUP BY tenant_id)
LEFT JOIN work.arrivals USING (tenant_id, key);
DELETE FROM work.arrivals;
INSERT INTO work.arrivals FROM arrived;
