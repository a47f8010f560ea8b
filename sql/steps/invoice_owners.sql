-- The invoices that have these ids, and one without an id for each folder and each tenant that is named in it.
SELECT DISTINCT
    regexp_extract(source_file, '(?s).*/') || 'file', named_tenant,
    if(document_id IN (SELECT unnest(from_json($ids, '["VARCHAR"]'))), document_id, '')
FROM work.records WHERE kind = 'invoice';
