import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rowledger.read_options import ReadOptions
from rowledger.readers.files import read_file
from rowledger.readers.stretches import divide, read_stretch


def invoice(issued):
    fields = {"document_id": "請求\u2028", "currency": "EUR", "issue_date": issued, "tables": []}
    return json.dumps(fields, ensure_ascii=False).encode()


LINES = [invoice("02/03/2025"), invoice("13/03/2025"), b"\xef\xbb\xbf" + invoice("2025-01-01"), b"", b"\x0c", b"{\xe3"]


@given(st.lists(st.tuples(st.sampled_from(LINES), st.sampled_from([b"\n", b"\r\n", b"\r", b""]))), st.integers(1, 300))
def test_the_stretches_of_a_file_give_its_records(lines, size):
    data, options = LINES[2] + b"\n" + b"".join(map(b"".join, lines)), ReadOptions()
    found = [
        record
        for each in divide("a.jsonl", io.BytesIO(data), size)
        for record in read_stretch("a.jsonl", each, data[each.offset :][: each.byte_count], options)
    ]
    assert found == list(read_file("a.jsonl", data, options))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        pytest.param("a.jsonl", LINES[0].decode().encode("utf-16"), id="UTF-16"),
        pytest.param("a.jsonl", b"[" + LINES[0] + b"]", id="an array"),
        pytest.param("a.csv", b"a,b\n1,2\n", id="CSV"),
        pytest.param("a.bin", b"\x01\x02", id="no known kind"),
    ],
)
def test_other_files_are_not_divided(name, data):
    assert divide(name, io.BytesIO(data), 1) == []
