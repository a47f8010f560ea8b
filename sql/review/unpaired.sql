SELECT tenant_id, id, vendor, dated_on, total, reason, candidates
FROM internal.unpaired
WHERE kind = $kind AND reason <> 'reversed'
ORDER BY len(candidates) = 0, tenant_id, dated_on DESC, id;
