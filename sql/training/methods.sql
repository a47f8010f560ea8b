SELECT method, count(*) FROM internal.links SEMI JOIN splits USING (tenant_id, document_id) WHERE status = 'accepted' GROUP BY ALL ORDER BY ALL;
