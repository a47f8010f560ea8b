DELETE FROM internal.facts
WHERE tenant_id IN (SELECT tenant_id FROM work.batches SEMI JOIN replanned USING (tenant_id) WHERE NOT is_narrow);

DELETE FROM internal.results r
USING (SELECT tenant_id, unnest(document_ids) AS document_id FROM work.batches) b
WHERE b.tenant_id = r.tenant_id AND b.document_id = r.document_id;

DELETE FROM internal.line_results l
WHERE NOT EXISTS (FROM internal.results r WHERE r.tenant_id = l.tenant_id AND r.document_id = l.document_id);
DELETE FROM internal.citations l
WHERE NOT EXISTS (FROM internal.results r WHERE r.tenant_id = l.tenant_id AND r.document_id = l.document_id);
DELETE FROM internal.links l
WHERE NOT EXISTS (FROM internal.results r WHERE r.tenant_id = l.tenant_id AND r.document_id = l.document_id);
