-- Tables in `internal` are copied into each release, behind the views. Tables in `work` stay in the store.
-- A `packed` column is compressed JSON (resources/packing.py). A `key` fingerprints all that its row was made from.
CREATE SCHEMA internal;
CREATE SCHEMA work;

CREATE TABLE internal.source_files (source_file VARCHAR, kind VARCHAR, byte_count BIGINT, sha256 VARCHAR);
CREATE TABLE work.stamps (source_file VARCHAR, path VARCHAR, stamp VARCHAR);
-- A file is here once all its records are.
CREATE TABLE work.read_files (source_file VARCHAR, key VARCHAR);
-- One invoice, or a stretch of journal lines with the same ids. `named_tenant` is empty if the file names none.
CREATE TABLE work.records (
    source_file VARCHAR, kind VARCHAR, named_tenant VARCHAR, document_id VARCHAR, is_self_contained BOOLEAN,
    line_numbers INTEGER[], record_count INTEGER, key VARCHAR, packed VARCHAR
);
CREATE TABLE work.record_tenants (source_file VARCHAR, kind VARCHAR, document_id VARCHAR, tenant_id VARCHAR, fault VARCHAR);
CREATE TABLE internal.rejected_inputs (
    step VARCHAR, tenant_id VARCHAR, source_file VARCHAR, line_number INTEGER, reason VARCHAR
);

-- A tenant is here once all its invoices, lines and pairs are.
CREATE TABLE work.paired_tenants (tenant_id VARCHAR, key VARCHAR);
CREATE TABLE work.arrivals (tenant_id VARCHAR, key VARCHAR, changed_at TIMESTAMP);
CREATE TABLE internal.invoices (
    tenant_id VARCHAR, document_id VARCHAR, vendor VARCHAR, issue_date DATE, currency VARCHAR, invoice_number VARCHAR,
    source_file VARCHAR, line_number INTEGER, line_count INTEGER, codings VARCHAR[],
    invoice_fingerprint VARCHAR, fingerprint VARCHAR, packed_invoice VARCHAR, packed_lines VARCHAR
);
CREATE TABLE internal.journal_lines (
    tenant_id VARCHAR, document_id VARCHAR, journal_idx BIGINT, account_item_name VARCHAR, section_name VARCHAR,
    amount DECIMAL(38, 6), tax_code VARCHAR, memo VARCHAR, voucher_id VARCHAR, booked_on DATE,
    source_file VARCHAR, line_number INTEGER
);
CREATE TABLE internal.voucher_pairs (
    tenant_id VARCHAR, document_id VARCHAR, voucher_id VARCHAR, basis VARCHAR, line_count INTEGER
);
CREATE TABLE internal.unpaired (
    tenant_id VARCHAR, kind VARCHAR, id VARCHAR, vendor VARCHAR, dated_on DATE, total DECIMAL(38, 6),
    source_file VARCHAR, line_number INTEGER, reason VARCHAR,
    candidates STRUCT(id VARCHAR, vendor VARCHAR, dated_on DATE, total DECIMAL(38, 6))[]
);

CREATE TABLE internal.readings (
    tenant_id VARCHAR, document_id VARCHAR, key VARCHAR, total DECIMAL(38, 6), packed VARCHAR
);
CREATE TABLE internal.invoice_rows (
    tenant_id VARCHAR, document_id VARCHAR, table_idx INTEGER, row_idx INTEGER, role VARCHAR, text VARCHAR,
    amount DECIMAL(38, 6), quantity DECIMAL(38, 6), unit_price DECIMAL(38, 6), rate_pct DECIMAL(38, 6),
    heading VARCHAR, cells VARCHAR[], page INTEGER, is_proven BOOLEAN, repairs VARCHAR[]
);

-- Reviewers' answers for a document: a JSON object of [table_idx, row_idx] lists by journal_idx.
CREATE TABLE work.decided (tenant_id VARCHAR, document_id VARCHAR, answers VARCHAR);
-- The plan. It is written before any solving and each batch leaves it with its results, so a run resumes exactly.
CREATE TABLE work.batches (
    tenant_id VARCHAR, key VARCHAR, number INTEGER, wave INTEGER, tenant_size INTEGER,
    document_ids VARCHAR[], known_ids VARCHAR[],
    -- Open documents with their last results, so that a retry starts from what was found.
    retried STRUCT(invoice VARCHAR, lines VARCHAR, reading VARCHAR, labelled VARCHAR)[]
);
CREATE TABLE internal.results (
    tenant_id VARCHAR, document_id VARCHAR, key VARCHAR, is_final BOOLEAN, is_open BOOLEAN, tenant_size INTEGER,
    packed VARCHAR
);
CREATE TABLE internal.line_results (
    tenant_id VARCHAR, document_id VARCHAR, journal_idx BIGINT, status VARCHAR, reason VARCHAR, tax_rule VARCHAR,
    arithmetic VARCHAR, row_count INTEGER, answer STRUCT(table_idx INTEGER, row_idx INTEGER)[],
    rivals STRUCT("rows" STRUCT(table_idx INTEGER, row_idx INTEGER)[], odds DOUBLE)[]
);
CREATE TABLE internal.links (
    tenant_id VARCHAR, document_id VARCHAR, journal_idx BIGINT, table_idx INTEGER, row_idx INTEGER,
    status VARCHAR, confidence DOUBLE, method VARCHAR
);
CREATE TABLE internal.facts (
    tenant_id VARCHAR, batch INTEGER, kind VARCHAR, subject VARCHAR, value VARCHAR, probability DOUBLE,
    invoice_count INTEGER
);
-- Documents whose accepted lines the verifier has added up again.
CREATE TABLE work.verified (tenant_id VARCHAR, document_id VARCHAR, key VARCHAR);

CREATE TABLE work.gold (
    source VARCHAR, source_file VARCHAR, tenant_id VARCHAR, document_id VARCHAR, journal_idx BIGINT,
    label STRUCT(table_idx INTEGER, row_idx INTEGER)[]
);
CREATE TABLE work.back_tested (tenant_id VARCHAR, key VARCHAR, tenant_size INTEGER);
-- Link counts for each evaluated document; `source` is `gold` or `back-test`.
CREATE TABLE internal.evaluations (
    source VARCHAR, tenant_id VARCHAR, document_id VARCHAR, row_count INTEGER, size VARCHAR,
    expected INTEGER, guessed INTEGER, guessed_right INTEGER, accepted INTEGER, accepted_right INTEGER
);
