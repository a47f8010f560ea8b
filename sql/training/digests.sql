-- Of each tenant's results, or of one tenant's.
SELECT tenant_id, sum(md5_number_lower(key || packed))::VARCHAR
FROM internal.results WHERE $tenant_id::VARCHAR IS NULL OR tenant_id = $tenant_id GROUP BY tenant_id;
