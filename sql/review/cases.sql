WITH
    wanted AS (SELECT unnest($ids::VARCHAR[]) AS document_id),
    i AS (FROM internal.invoices SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    j AS (FROM internal.journal_lines SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    t AS (FROM internal.readings SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    r AS (FROM internal.results SEMI JOIN wanted USING (document_id) WHERE tenant_id = $tenant_id),
    files AS (
        SELECT document_id, map_from_entries(list((source_file, sha256) ORDER BY source_file)) AS files
        FROM (SELECT document_id, source_file FROM i UNION SELECT document_id, source_file FROM j)
        JOIN internal.source_files USING (source_file)
        GROUP BY ALL
    )
SELECT i.packed_invoice, i.packed_lines, t.packed, r.packed, files
FROM i JOIN t USING (document_id) LEFT JOIN r USING (document_id) LEFT JOIN files USING (document_id);
