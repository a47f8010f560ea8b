SELECT DISTINCT source_file, kind, document_id FROM work.records WHERE named_tenant = '';
