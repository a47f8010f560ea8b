"""What most packed records say. Given to zlib beforehand, it makes them two fifths smaller."""

# Never change it, even if a field is renamed: every stored record needs these bytes to be read.
PHRASES = (
    '{"document_id":"","tenant_id":"","vendor":"","issue_date":"2025-01-31","currency":"JPY",'
    '"tables":[{"header":["Description","Amount"],"rows":[["Subtotal","Total"]],"places":[],"unproven_rows":[],'
    '"proofs":[],"roles":[]}],"invoice_number":null,"total":null,"source_file":"invoices.jsonl","line_number":1,'
    '"has_derived_id":false,"possible_dates":[],"is_credit_note":false,"tree":[],"repairs":[],"is_total_proven":true,'
    '"is_recognised":false,"usual_rates_pct":[],"registration_number":null}[{"document_id":"","journal_idx":0,'
    '"account_item_name":"","section_name":"","amount":"","tax_code":"","memo":"","tenant_id":"","voucher_id":"",'
    '"vendor":"","booked_on":null,"source_file":"journals.csv","line_number":1,"reference":"","currency":"",'
    '"offset_account":"","as_of":null}]{"rows":[{"table_idx":0,"row_idx":0,"role":"item","text":"","amount":"",'
    '"gross":null,"quantity":null,"unit_price":null,"rate_pct":null,"heading":"","fields":[["Description",""]],'
    '"is_proven":true,"is_adjustment":false,"proof":"","parts":[]}],"total":"","includes_tax":null,"rates_pct":[],'
    '"missing":"0","is_credit_note":false}{"tenant_id":"","document_id":"","lines":[{"journal_idx":0,'
    '"status":"accepted","reason":null,"answer":[[0,0]],"links":[{"table_idx":0,"row_idx":0,"status":"accepted",'
    '"confidence":1.0,"method":"solver"}],"portions":[],"shares":[],"tax_rule":"add_tax/rate/down",'
    '"arithmetic":" × 1.10 rounded down = ","rivals":[],"citations":[]}],"observed":{"rows":[{"row":[0,0],'
    '"journal_idx":0,"account":1.0,"department":1.0}],"habits":{"one_to_one":0.0,"by_account_and_department":0.0,'
    '"by_department":0.0,"by_account":0.0,"regardless":0.0},"tax_rules":{"add_tax/rate/half_up":0.0,'
    '"add_tax/row/up":0.0},"ways":{"whole":1.0},"full_lines":[0],"line_counts":[0,1],"order_evidence":0.0},'
    '"is_final":true}'
).encode()
