-- For each invoice in a stretch of a part: the chats of its rows, and its own if it is whole, as lines of JSON.
CREATE OR REPLACE TEMP MACRO plain(amount) AS rtrim(rtrim(amount::VARCHAR, '0'), '.');
CREATE OR REPLACE TEMP MACRO chat(task, question, answer) AS to_json({'messages': [
    {'role': 'system', 'content': task},
    {'role': 'user', 'content': to_json(question)::VARCHAR},
    {'role': 'assistant', 'content': to_json(answer)::VARCHAR}
]})::VARCHAR || chr(10);

-- Sorting a list takes a fraction of the time and memory of an ordered aggregate.
WITH
    own_invoices AS NOT MATERIALIZED (FROM part_invoices WHERE position >= $start AND position < $stop),
    own_rows AS NOT MATERIALIZED (FROM part_rows WHERE position >= $start AND position < $stop),
    own_lines AS NOT MATERIALIZED (FROM part_lines WHERE position >= $start AND position < $stop),
    own_links AS NOT MATERIALIZED (FROM part_links WHERE position >= $start AND position < $stop),
    row_chats AS (
        SELECT position, list_sort(list({'table_idx': table_idx, 'row_idx': row_idx, 'chat': chat(
            'Give the account and department under which this tenant books the invoice row. Answer in JSON.',
            {
                'tenant_id': tenant_id, 'vendor': vendor, 'heading': heading, 'text': text,
                'amount': plain(r.amount), 'currency': currency
            },
            {'account_item_name': account_item_name, 'section_name': section_name}
        )})) AS chats
        FROM own_links JOIN own_rows r USING (position, table_idx, row_idx)
        JOIN own_lines USING (position, journal_idx) JOIN own_invoices USING (position)
        GROUP BY ALL
    ),
    -- The question lists every row that could be linked, so that it does not give away which ones were.
    printed AS (
        SELECT position, list_sort(list({
            'table_idx': table_idx, 'row_idx': row_idx, 'role': role, 'heading': heading, 'text': text,
            'amount': plain(amount), 'rate_pct': plain(rate_pct)
        })) AS "rows"
        FROM own_rows WHERE role IN ('item', 'tax', 'withholding', 'rounding') AND amount <> 0
        GROUP BY ALL
    ),
    booked AS (
        SELECT position, list_sort(list({'journal_idx': journal_idx, 'line': to_json({
            'account_item_name': account_item_name, 'section_name': section_name, 'amount': plain(amount), 'label': answer,
            'line_currency': line_currency,
            'shares': [{'table_idx': p.table_idx, 'row_idx': p.row_idx, 'share': plain(p.share)} FOR p IN portions]
        })})) AS lines
        FROM own_lines GROUP BY ALL
    ),
    invoice_chats AS (
        SELECT position, chat(
            'Give the journal lines that this tenant books for the invoice, each with its rows. Answer in JSON.',
            {'tenant_id': tenant_id, 'vendor': vendor, 'issue_date': issue_date, 'currency': currency, 'rows': "rows"},
            {'lines': [own.line FOR own IN lines]}
        ) AS chats
        FROM own_invoices JOIN printed USING (position) JOIN booked USING (position) WHERE is_whole
    )
SELECT encode(coalesce(list_aggregate([own.chat FOR own IN r.chats], 'string_agg', ''), '')), encode(coalesce(i.chats, ''))
FROM own_invoices LEFT JOIN row_chats r USING (position) LEFT JOIN invoice_chats i USING (position)
ORDER BY position;
