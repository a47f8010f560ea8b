-- A hold lapses once its document has changed.
UPDATE documents d SET key = h.key, held_with = h.labelling
FROM work.held h
WHERE h.tenant_id = d.tenant_id AND h.document_id = d.document_id AND h.asked = d.key;
