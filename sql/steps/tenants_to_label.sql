-- A deleted document may have taught any other, so its tenant starts again.
CREATE OR REPLACE TEMP TABLE restarted AS
SELECT DISTINCT tenant_id FROM internal.results ANTI JOIN documents USING (tenant_id, document_id);
DELETE FROM internal.results WHERE tenant_id IN (FROM restarted);
DELETE FROM work.back_tested WHERE tenant_id IN (FROM restarted);

-- A plan that a run left unfinished holds only while its tenant's documents are the same.
CREATE OR REPLACE TEMP TABLE plan_keys AS
SELECT tenant_id, sum((md5_number(key) >> 64)::UBIGINT)::VARCHAR AS key FROM documents GROUP BY tenant_id;
DELETE FROM work.batches b WHERE NOT EXISTS (FROM plan_keys k WHERE k.tenant_id = b.tenant_id AND k.key = b.key);

CREATE OR REPLACE TEMP TABLE states AS
SELECT
    tenant_id, document_id, vendor_key, issue_date, codings,
    CASE
        WHEN r.key IS NULL THEN 'new'
        WHEN r.key <> d.key THEN 'corrected'
        WHEN d.held_with IS NOT NULL THEN 'held'
        WHEN NOT r.is_final THEN 'cut_short'
        WHEN r.is_open THEN 'open'
        ELSE 'settled'
    END AS state,
    coalesce(r.tenant_size, 0) AS tenant_size
FROM documents d LEFT JOIN internal.results r USING (tenant_id, document_id);

CREATE OR REPLACE TEMP TABLE replanned AS
SELECT * FROM plan_keys
WHERE tenant_id IN (SELECT tenant_id FROM states WHERE state NOT IN ('open', 'settled', 'held'))
    AND tenant_id NOT IN (SELECT tenant_id FROM work.batches);
DELETE FROM internal.facts WHERE tenant_id NOT IN (SELECT tenant_id FROM plan_keys);
INSERT INTO work.changes_since_back_test
SELECT tenant_id, count(*) FROM states SEMI JOIN replanned USING (tenant_id)
WHERE state IN ('new', 'corrected') GROUP BY tenant_id;

CREATE OR REPLACE TEMP TABLE entries AS
SELECT tenant_id, key, states.* EXCLUDE (tenant_id) FROM states JOIN replanned USING (tenant_id) ORDER BY tenant_id;
DROP TABLE states;
