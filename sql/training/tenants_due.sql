-- Those with enough new or corrected documents since they were trained, or with a deleted one, which must leave no trace.
SELECT tenant_id
FROM internal.results r FULL JOIN state.work.trained t USING (tenant_id, document_id)
GROUP BY tenant_id
HAVING bool_or(r.key IS NULL) OR count(*) FILTER (r.key IS DISTINCT FROM t.key) >= $share * count(t.key);
