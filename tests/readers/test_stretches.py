import io
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rowledger.read_options import ReadOptions
from rowledger.readers.files import read_file
from rowledger.readers.stretches import clues_in, divide, read_stretch, spelled


def invoice(issued):
    fields = {"document_id": "請求\u2028", "currency": "EUR", "issue_date": issued, "tables": []}
    return json.dumps(fields, ensure_ascii=False).encode()


LINES = [invoice("02/03/2025"), invoice("13/03/2025"), b"\xef\xbb\xbf" + invoice("2025-01-01"), b"", b"\x0c", b"{\xe3"]

HEADER = "document_id;journal_idx;account_item_name;amount;booked_on;memo"
ROWS = [
    *("a;0;消耗品費;1.500;02/03/2025;", "b;1;Rent;12,50;13/03/2025;", 'c;0;Rent;5;;"two\nlines\r\nor three"'),
    *('d;0;Rent;5;;"never closed', 'e;0;5" nails;5;;"x', "f;0;Rent;5;;;;wide", "g;x", "", HEADER, f"\ufeff{HEADER}"),
]


def in_stretches(name, data, size, options):
    stretches = divide(name, io.BytesIO(data), size, options)
    parts = [data[each.offset :][: each.byte_count] for each in stretches]
    if stretches[0].dialect:
        stretches = spelled(stretches, [clues_in(*each, options) for each in zip(stretches, parts, strict=True)])
    return [
        record
        for each, part in zip(stretches, parts, strict=True)
        for record in read_stretch(name, each, part, options)
    ]


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n", b"\r", b""]))), st.integers(1, 300))
def test_the_stretches_of_a_file_give_its_records(lines, size):
    data, options = LINES[2] + b"\n" + b"".join(map(b"".join, lines)), ReadOptions()
    assert in_stretches("a.jsonl", data, size, options) == list(read_file("a.jsonl", data, options))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from(ROWS), st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"])), max_size=20),
    st.integers(1, 200),
    st.sampled_from(["utf-8", "utf-8-sig", "cp932"]),
)
def test_the_stretches_of_a_journal_give_its_lines(rows, size, encoding):
    text = "\n".join(["Journal", HEADER, *[ROWS[0]] * 30, "".join(map("".join, rows))])
    data, options = text.encode(encoding, "ignore"), ReadOptions()
    assert in_stretches("a.csv", data, size, options) == list(read_file("a.csv", data, options))


@pytest.mark.parametrize("seed", range(8))
def test_no_stretch_ends_within_a_cell_of_many_lines(seed):
    chance = random.Random(seed)
    rows = [*ROWS, 'h;0;"Rent";5;;"a ""b"""', '\ufeff"i;0;Rent;5;;"', '";"']
    rows += ['j;0;Rent;5;;"' + "more\n" * count + '"' for count in (150, 198, 199, 200, 250)]
    rows += ["\n".join([ROWS[0]] * 210)] * 2
    data, options = "\n".join([HEADER, *[ROWS[0]] * 60, *chance.choices(rows, k=25), ""]).encode(), ReadOptions()
    whole = list(read_file("a.csv", data, options))
    assert all(in_stretches("a.csv", data, size, options) == whole for size in (500, 1300, 8000))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        pytest.param("a.jsonl", LINES[0].decode().encode("utf-16"), id="UTF-16"),
        pytest.param("a.jsonl", b"[" + LINES[0] + b"]", id="an array"),
        pytest.param("a.csv", b"a,b\n1,2\n", id="CSV"),
        pytest.param("a.csv", f"{HEADER}\n{ROWS[0]}".encode(), id="a journal that may be cut off"),
        pytest.param("a.csv", f"{HEADER}\n{ROWS[0]}\n".encode("utf-16-be"), id="a journal in UTF-16"),
        pytest.param("a.csv", b"journal_idx,account_item_name,amount\n0,Rent,5\n", id="a journal that lacks a column"),
        pytest.param("a.bin", b"\x01\x02", id="no known kind"),
    ],
)
def test_other_files_are_not_divided(name, data):
    assert divide(name, io.BytesIO(data), 1, ReadOptions()) == []
