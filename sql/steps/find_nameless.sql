-- Lines whose only invoice lies in the same folder and names its tenant are that tenant's, and need no closer look.
DELETE FROM work.record_tenants;
DELETE FROM internal.rejected_inputs WHERE step = 'tenants';
INSERT INTO work.record_tenants BY NAME
SELECT source_file, kind, document_id, tenant_id
FROM (SELECT DISTINCT source_file, kind, document_id FROM work.records WHERE named_tenant = '' AND kind = 'lines')
JOIN (
    SELECT document_id, min(named_tenant) AS tenant_id, min(source_file) AS invoice_file
    FROM work.records WHERE kind = 'invoice' GROUP BY document_id HAVING count(*) = 1
) USING (document_id)
WHERE tenant_id <> '' AND document_id <> ''
    AND regexp_extract(source_file, '(?s).*/') = regexp_extract(invoice_file, '(?s).*/');

CREATE OR REPLACE TEMP TABLE nameless AS
SELECT DISTINCT source_file, kind, document_id
FROM work.records ANTI JOIN work.record_tenants USING (source_file, kind, document_id) WHERE named_tenant = '';
