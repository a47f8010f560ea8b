SELECT tenant_id, vendor, count(*) AS line_count, count(*) FILTER (status = 'accepted') AS accepted_count
FROM line_results GROUP BY ALL ORDER BY ALL;
