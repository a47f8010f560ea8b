SELECT document_id, vendor, issue_date, codings, state, tenant_size FROM entries WHERE tenant_id = $tenant_id;
