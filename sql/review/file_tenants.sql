-- Every tenant that a file has a record of, even a repeated or rejected one.
SELECT sha256, coalesce(list(DISTINCT tenant_id) FILTER (tenant_id <> ''), [])
FROM (
    SELECT source_file, named_tenant AS tenant_id FROM work.records
    UNION SELECT source_file, tenant_id FROM work.record_tenants
)
JOIN internal.source_files USING (source_file)
GROUP BY ALL;
