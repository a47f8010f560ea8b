SELECT tenant_id, md5($salt || sum(md5_number_lower(key || packed))) FROM internal.results GROUP BY tenant_id;
