from resources import loading
from resources.packing import INVOICE
from resources.store import Store
from tests.app.books import label


def test_each_request_gets_its_own_tenants_documents_however_they_share_queries(folder, store, monkeypatch):
    label(folder, store)
    monkeypatch.setattr(loading, "DOCUMENTS_AT_ONCE", 3)
    requests = [("b", ["b-2", "b-0"]), ("a", []), ("a", ["b-1", "a-1"]), ("b", ["b-0"]), ("nobody", ["a-1"])]
    with Store(store).open_release() as release:
        found = [own.values() for _, own in loading.with_documents(release, requests, lambda request: request)]
    ids = [[INVOICE.unpack(each.invoice).document_id for each in own] for own in found]
    assert ids == [["b-0", "b-2"], [], ["a-1"], ["b-0"], []]
