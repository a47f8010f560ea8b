import pytest

import rowledger.labelling
from resources.erasing import erase_tenant
from resources.store import Store
from rowledger.core.mentions import Mentions
from rowledger.core.records import CompanyList
from rowledger.evaluation import backtest
from tests.app.books import document, label, query, write

PHONES = "tenant_id,number,user\na,090-1111-2222,Aoki\na,090-3333-4444,Ishii\nb,090-5555-6666,Ueda\n"
STAFF = "name,department\nAoki,Sales\nIshii,Sales\nUeda,Works\n"


def write_books(folder, phones=PHONES, staff=STAFF):
    documents = [document(tenant, number, vendor=f"Vendor {number}") for tenant in "ab" for number in range(3)]
    documents[0][0]["tables"][0]["rows"][0][0] = "Calls 09011112222"
    (write(folder, documents) / "master").mkdir(exist_ok=True)
    (folder / "master/phones.csv").write_text(phones)
    (folder / "master/staff.csv").write_text(staff)
    return folder


def test_a_change_to_a_list_relabels_only_what_could_name_the_record(tmp_path, store, monkeypatch):
    given = []

    def spy(module, name):
        real = getattr(module, name)

        def call(documents, *others, lists, **options):
            given.append((name, documents[0].invoice.tenant_id, [len(each.records) for each in lists]))
            return real(documents, *others, lists=lists, **options)

        monkeypatch.setattr(module, name, call)

    spy(rowledger.labelling, "label_tenant")
    spy(backtest, "back_test")
    folder = write_books(tmp_path / "in")
    assert label(folder, store) == 6
    assert sorted(given) == [
        (name, *own) for name in ("back_test", "label_tenant") for own in (("a", [2, 3]), ("b", [1, 3]))
    ]
    assert label(write_books(folder, staff=STAFF.replace("Ishii,Sales", "Ishii,Works")), store) == 0
    assert label(write_books(folder, staff=STAFF.replace("Aoki,Sales", "Aoki,Works")), store) == 1
    (folder / "master/phones.csv").unlink()
    assert label(folder, store) == 1


def test_a_bad_list_is_set_aside_and_erase_removes_a_tenants(tmp_path, store):
    label(write_books(tmp_path / "in", staff=STAFF + '"Endo,Works\n'), store, checks={"back_test": False})
    assert query(store, "SELECT source_file, line_number FROM rejected_inputs") == [("master/staff.csv", 5)]
    assert "master/phones.csv" in erase_tenant(Store(store), "a")
    assert query(store, "SELECT tenant_id, record_count FROM company_lists ORDER BY ALL") == [("", 3), ("b", 1)]
    assert list(store.glob("work/*")) == []


@pytest.mark.parametrize(
    ("listed", "printed"),
    [
        ("090-1111-2222", "通話料 ０９０１１１１２２２２"),
        ("7044 7657", "Karte ****7657"),
        ("青木 太郎", "青木様分"),
        ("青木太郎", "出張 青木"),
        ("Okafor, Dana", "D. OKAFOR"),
        ("Okafor-Hale", "Okafor/2025"),
        ("0815", "Pers.-Nr. 815"),
        ("B2", "Room B2"),
    ],
)
def test_a_record_is_found_however_a_bill_prints_it(listed, printed):
    def key(department, text):
        table = CompanyList(source_file="a", header=("key", "department"), records=[(listed, department)])
        return Mentions([table]).key([text])

    assert key("East", printed) != key("West", printed)
    assert key("East", "Copy paper") == ""


def test_a_new_alias_pairs_its_tenant_again(tmp_path, store):
    invoice, lines = document("a", 0)
    folder = write(tmp_path / "in", [(invoice, []), document("b", 0)])
    booked = "".join(f"a,v,Zenith,2025-01-01,{at},{line[0]},{line[1]}\n" for at, line in enumerate(lines))
    header = "tenant_id,voucher_id,vendor,booked_on,journal_idx,account_item_name,amount\n"
    (folder / "vouchers.csv").write_text(header + booked)
    label(folder, store, checks={"back_test": False})
    assert query(store, "SELECT voucher_id FROM unpaired_vouchers") == [("v",)]
    (folder / "master").mkdir()
    (folder / "master/vendors.csv").write_text("tenant_id,vendor,aliases\na,Acme,Zenith\n")
    label(folder, store, checks={"back_test": False})
    assert query(store, "SELECT document_id FROM voucher_pairs WHERE voucher_id = 'v'") == [("a-0",)]
