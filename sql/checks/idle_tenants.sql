SELECT tenant_id, round((epoch(now()) - epoch(changed_at)) / 86400, 2) AS idle_days
FROM work.arrivals
WHERE epoch(now()) - epoch(changed_at) > $days * 86400
ORDER BY changed_at, tenant_id;
