-- The key covers a document and the links of its accepted lines, so a proof is reused only while both are the same.
CREATE OR REPLACE TEMP TABLE accepted_links AS
SELECT tenant_id, document_id, journal_idx, r.tax_rule IS NOT DISTINCT FROM 'unprinted' AS is_unprinted, table_idx, row_idx, share
FROM internal.line_results r LEFT JOIN internal.links USING (tenant_id, document_id, journal_idx)
WHERE r.status = 'accepted';

CREATE OR REPLACE TEMP TABLE claim_keys AS
SELECT tenant_id, document_id, md5($salt || fingerprint || digest) AS key
FROM (
    -- Hashed twice, since a sum of the plain hashes of several values can miss that two links have swapped one.
    SELECT tenant_id, document_id, sum(hash(hash(journal_idx, is_unprinted, table_idx, row_idx, share))) AS digest
    FROM accepted_links GROUP BY ALL
)
JOIN internal.invoices USING (tenant_id, document_id)
SEMI JOIN internal.readings USING (tenant_id, document_id);
DELETE FROM work.verified v WHERE NOT EXISTS (
    FROM claim_keys k WHERE k.tenant_id = v.tenant_id AND k.document_id = v.document_id AND k.key = v.key
);

-- A JSON array for each link, which a worker takes apart. A share is text, so that it never becomes a float.
CREATE OR REPLACE TEMP TABLE claims AS
SELECT tenant_id, document_id, key, links
FROM (
    SELECT tenant_id, document_id, string_agg(concat(
        '[', journal_idx, ',', is_unprinted, ',', coalesce(table_idx || ',' || row_idx, 'null,null'), ',',
        coalesce('"' || share || '"', 'null'), ']'
    )) AS links
    FROM accepted_links ANTI JOIN work.verified USING (tenant_id, document_id) GROUP BY ALL
)
JOIN claim_keys USING (tenant_id, document_id)
ORDER BY tenant_id, document_id;
DROP TABLE accepted_links;
