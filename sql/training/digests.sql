-- Of each tenant's results, or of one tenant's.
SELECT tenant_id, sum((xor(md5_number(key), md5_number(packed)) >> 64)::UBIGINT)::VARCHAR
FROM internal.results WHERE $tenant_id::VARCHAR IS NULL OR tenant_id = $tenant_id GROUP BY tenant_id;
