import base64
import hashlib
import zlib

from resources.packing import LABELLED
from resources.phrases import PHRASES
from rowledger.results import Labelled


def test_the_phrases_are_those_that_stored_records_were_packed_with():
    assert hashlib.sha256(PHRASES).hexdigest()[:16] == "99d1f6c6dd6fd3d9"


def test_a_record_is_read_whether_it_was_packed_with_the_phrases_or_without():
    record = Labelled(tenant_id="a", document_id="請求 1", lines=())
    plain = base64.b64encode(zlib.compress(record.model_dump_json().encode(), 1)).decode()
    assert LABELLED.unpack(plain) == LABELLED.unpack(LABELLED.pack(record)) == record
    assert len(LABELLED.pack(record)) < len(plain)


def test_a_release_and_the_working_database_share_what_is_unpacked():
    packed = LABELLED.pack(Labelled(tenant_id="a", document_id="1", lines=()))
    assert LABELLED.unpack(packed) is LABELLED.unpack(base64.b64decode(packed))
