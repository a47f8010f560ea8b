DELETE FROM work.batches b
USING (SELECT unnest($done::STRUCT(tenant_id VARCHAR, number INTEGER)[], recursive := true)) d
WHERE b.tenant_id = d.tenant_id AND b.number = d.number;
