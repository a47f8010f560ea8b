DELETE FROM work.record_tenants;
DELETE FROM internal.rejected_inputs WHERE step = 'tenants';
