"""Bytes to text."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

import chardet

from rowledger.core.errors import InputError
from rowledger.core.limits import MEGABYTE
from rowledger.core.text import fold

_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp932", "euc_jis_2004", "cp1252")
_ASCII_LINE = re.compile(rb"(?m)^[\t\r -~]*\n")
_HALF_WIDTH_KANA = re.compile(rb"(?s)(?=.*([\xa6-\xdf])(?!\1)[\xa6-\xdf]{2})[\x01-\x7f\xa1-\xdf]*")
"""chardet knows Japanese by its two-byte characters, and so takes text with none of them for Western."""
_SAMPLE_BYTES = 4 * MEGABYTE


def encoding_of(stream: BinaryIO) -> str:
    """The encoding of a text file, judged by those lines of its first megabytes that are not plain ASCII."""
    stream.seek(0)
    sample = _ASCII_LINE.sub(b"", stream.read(_SAMPLE_BYTES))
    encoding = chardet.detect(
        sample,
        max_bytes=_SAMPLE_BYTES,
        include_encodings=("utf-8", "cp932") if _HALF_WIDTH_KANA.fullmatch(sample) else _ENCODINGS,
        no_match_encoding="cp932",
        compat_names=False,
    )["encoding"]
    if encoding is None:
        raise InputError(
            "not text in UTF-8, UTF-16, cp932, EUC-JP or cp1252; name its encoding in the setting `encoding`"
        )
    return encoding


class _Cursor(io.RawIOBase):
    """A position of its own in a stream, so that two passes over one file can interleave."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._offset = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        self._stream.seek(self._offset)
        data = self._stream.read(len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


@contextmanager
def opened_text(stream: BinaryIO, encoding: str, errors: str = "strict") -> Iterator[io.TextIOWrapper]:
    """The stream from its start, as text with no byte-order mark. The stream stays open."""
    codec = "utf-8-sig" if fold(encoding) == "utf8" else encoding
    try:
        with io.TextIOWrapper(io.BufferedReader(_Cursor(stream), 2**16), codec, errors, newline="") as text:
            yield text
    except UnicodeError:
        raise InputError(f"not {encoding} throughout; name its encoding in the setting `encoding`") from None


def decode(data: bytes, encoding: str | None) -> str:
    stream = io.BytesIO(data)
    with opened_text(stream, encoding or encoding_of(stream)) as text:
        return text.read()
