SELECT source_file, named_tenant, document_id FROM work.records WHERE kind = 'invoice';
