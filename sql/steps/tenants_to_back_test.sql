CREATE OR REPLACE TEMP TABLE tenant_sizes AS SELECT tenant_id, count(*) AS size FROM documents GROUP BY tenant_id;

DELETE FROM work.back_tested b WHERE NOT $is_on OR key <> $key OR NOT EXISTS (
    FROM tenant_sizes s WHERE s.tenant_id = b.tenant_id AND s.size < b.tenant_size * $growth
);
DELETE FROM internal.evaluations
WHERE source = 'back-test' AND tenant_id NOT IN (SELECT tenant_id FROM work.back_tested);

SELECT tenant_id, size FROM tenant_sizes ANTI JOIN work.back_tested USING (tenant_id)
WHERE $is_on
ORDER BY size DESC, tenant_id;
