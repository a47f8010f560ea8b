import os
import random
import shutil
import subprocess
from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from resources.run import open_run
from resources.steps import labelling, order, pairing, reading
from resources.store import Store
from rowledger import planning
from rowledger.evaluation import backtest
from rowledger.planning import DocumentState, plan
from tests.app.books import books, document, label, published, python, query, take, write


def test_a_night_without_change_solves_nothing_and_adds_no_release(folder, store):
    assert label(folder, store) == 6
    assert label(folder, store) == 0
    assert Store(store).release_numbers() == [1]


def test_renamed_and_reordered_files_solve_nothing(folder, store):
    label(folder, store)
    before = published(store)
    write(folder, books()[::-1])
    (folder / "invoices.jsonl").rename(folder / os.fsdecode("請求.jsonl".encode("cp932")))
    assert label(folder, store) == 0
    assert published(store) == before


def test_a_new_invoice_retries_its_own_tenants_open_ones_and_no_other(folder, store):
    old = [*books(), document("a", 3, is_open=True), document("b", 3, is_open=True)]
    label(write(folder, old), store)
    assert label(write(folder, [*old, document("a", 4)]), store) == 2
    assert query(store, "SELECT count(*) FROM labels WHERE document_id = 'a-4'") == [(4,)]


def test_only_what_is_new_or_left_over_is_paired_again_and_the_books_are_those_of_a_fresh_run(
    folder, store, tmp_path, monkeypatch
):
    def paired_after(documents, more=""):
        paired.clear()
        with (write(folder, documents) / "journals.csv").open("a") as file:
            file.write(more)
        label(folder, store)
        own = sorted(paired)
        label(folder, tmp_path / "fresh", full=True)
        for view in ("invoices", "journal_lines", "voucher_pairs", "unpaired_invoices", "rejected_inputs"):
            assert query(store, f"FROM {view} ORDER BY ALL") == query(tmp_path / "fresh", f"FROM {view} ORDER BY ALL")
        return own

    def spy(invoices, *others, **options):
        paired.extend(each.document_id for each in invoices)
        return original(invoices, *others, **options)

    paired, original = [], pairing.pair
    monkeypatch.setattr(pairing, "pair", spy)
    old, (unbooked, lines), clash = books("a"), document("a", 3), "a-1,0,Travel,,5\n"
    assert paired_after([*old, (unbooked, [])], clash) == ["a-0", "a-1", "a-2", "a-3"]
    assert paired_after([*old, (unbooked, []), (document("a", 4)[0], [])], clash) == ["a-1", "a-3", "a-4"]
    assert paired_after([*old, (unbooked, lines)]) == ["a-1", "a-3"]
    assert paired_after(old) == []
    (folder / "loose.csv").write_text(
        "tenant_id,document_id,journal_idx,account_item_name,amount,voucher_id,booked_on\na,,0,Travel,5,V1,2025-01-01\n"
    )
    assert paired_after(old) == ["a-0", "a-1", "a-2"]


def test_a_correction_is_seen_though_size_and_time_are_the_same(folder, store):
    label(folder, store)
    file = folder / "journals.csv"
    status = file.stat()
    file.write_bytes(file.read_bytes().replace(b"a-0,2,IT", b"a-0,2,HR"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert label(folder, store) == 3
    assert query(store, "SELECT document_id FROM labels WHERE account_item_name = 'HR'") == [("a-0",)]


def test_a_deleted_invoice_goes_with_what_it_taught(folder, store, tmp_path):
    label(write(folder, [*books("abc"), *(document("a", n, vendor="Gone") for n in (3, 4, 5))]), store)
    assert query(store, "FROM learned_facts WHERE subject ILIKE 'gone'")
    assert label(write(folder, books()), store) == 3
    label(folder, tmp_path / "fresh")
    assert Store(store).release().content_fingerprint == Store(tmp_path / "fresh").release().content_fingerprint


def test_full_equals_a_fresh_run(folder, store, tmp_path):
    label(folder, store)
    label(write(folder, books(count=5)), store)
    assert label(folder, store, full=True) == 10
    label(folder, tmp_path / "fresh")
    assert Store(store).release().content_fingerprint == Store(tmp_path / "fresh").release().content_fingerprint


def test_a_changed_threshold_or_code_solves_everything_again(folder, store, monkeypatch):
    label(folder, store)
    assert label(folder, store, checks={"min_recall": 0.1}) == 0
    assert label(folder, store, labelling={"threshold": 0.5}) == 6
    monkeypatch.setattr(labelling, "step_key", lambda *steps: "next")
    assert label(folder, store) == 6


def test_a_result_cut_short_is_solved_again(folder, store):
    label(folder, store)
    with open_run(Store(store)) as run:
        run.database.connection.execute("UPDATE internal.results SET is_final = false WHERE document_id = 'a-1'")
    assert [label(folder, store), label(folder, store)] == [1, 0]


def test_a_back_test_is_repeated_once_a_quarter_of_its_tenant_has_changed(folder, store, monkeypatch):
    calls, original = [], backtest.back_test

    def spy(documents, *others, **options):
        calls.append(documents[0].invoice.tenant_id)
        return original(documents, *others, **options)

    def tested_after(documents, **sections):
        calls.clear()
        label(write(folder, documents), store, **sections)
        return calls

    monkeypatch.setattr(backtest, "back_test", spy)
    a, b = ([document(tenant, number, is_merged=False) for number in range(9)] for tenant in "ab")
    assert tested_after(a[:8] + b) == ["b", "a"]
    assert tested_after(a + b) == []
    a[0][1][0][0] = "Stationery"
    assert tested_after(a + b) == ["a"]
    assert tested_after(a[1:]) == ["a"]
    assert query(store, "SELECT DISTINCT tenant_id FROM back_test") == [("a",)]
    assert tested_after(a[1:], checks={"back_test": False}) == []
    assert query(store, "SELECT DISTINCT source FROM scores") == [("estimate",)]


def test_what_is_learned_can_be_queried_and_stays_with_its_tenant(folder, store):
    documents = books(count=6)
    for _, lines in documents[6:]:
        lines[1][0] = "Freight"
    label(write(folder, documents), store)
    facts = "SELECT tenant_id, value FROM learned_facts WHERE kind = 'account' AND subject ILIKE 'courier' ORDER BY ALL"
    assert query(store, facts) == [("a", "Postage"), ("b", "Freight")]


def test_a_reviewers_answer_reaches_the_solver(folder, store):
    label(folder, store)
    with open_run(Store(store)) as run:
        run.database.connection.execute("""INSERT INTO work.decided VALUES ('a', 'a-0', '{"rows": {"2": []}}')""")
    label(folder, store)
    assert query(store, "SELECT DISTINCT journal_idx FROM labels WHERE document_id = 'a-0' ORDER BY 1") == [(0,), (1,)]


def test_streamed_files_and_small_batches_give_the_same_links(folder, store, tmp_path, monkeypatch):
    label(write(folder, books(count=7)), tmp_path / "whole")
    monkeypatch.setattr(reading, "STREAMED_BYTES", 0)
    assert label(folder, store, labelling={"batch_size": 2}) == 14
    links = "SELECT document_id, journal_idx, row_idx FROM labels ORDER BY ALL"
    assert query(store, links) == query(tmp_path / "whole", links)


@pytest.mark.parametrize(
    ("change", "lines_read"),
    [
        pytest.param(lambda lines: [*lines, lines[0].replace(b"a-0", b"a-9")], [11], id="it grew"),
        pytest.param(lambda lines: [*lines[:7], *lines[8:]], [8, 9], id="a line went"),
        pytest.param(lambda lines: lines[:7], [], id="its end went"),
        pytest.param(
            lambda lines: [*lines, lines[0].replace(b"a-0", b"a-9").replace(b"02/03", b"13/03")],
            list(range(1, 12)),
            id="a new date shows how to read the others",
        ),
    ],
)
def test_a_large_file_is_read_again_only_from_where_it_changed(
    folder, store, tmp_path, monkeypatch, change, lines_read
):
    documents = books(count=4)
    documents[0][0]["issue_date"] = "02/03/2025" if len(lines_read) == 11 else "2025-03-02"
    file = write(folder, documents) / "invoices.jsonl"
    lines = file.read_bytes().splitlines(keepends=True)
    lines[2:2] = [b'{"broken": \xff\r\n']
    lines.insert(8, b"[]\n")
    file.write_bytes(b"".join(lines))
    read, original = [], reading.read_stretch
    with monkeypatch.context() as patch:
        patch.setattr(reading, "STRETCH_BYTES", 1)
        label(folder, store)
        file.write_bytes(b"".join(change(lines)))
        patch.setattr(reading, "read_stretch", lambda *given: read.append(given[1].first_line) or original(*given))
        label(folder, store)
    assert read == lines_read
    label(folder, tmp_path / "whole")
    for view in ("invoices", "rejected_inputs", "journal_lines"):
        assert query(store, f"FROM {view} ORDER BY ALL") == query(tmp_path / "whole", f"FROM {view} ORDER BY ALL")


def test_a_journal_that_grows_is_read_again_only_at_its_end(folder, store, tmp_path, monkeypatch):
    file = write(folder, books(count=4)) / "journals.csv"
    lines = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join(lines[:-2]))
    surveyed, survey = [], reading.clues_in
    read, original = [], reading.read_stretch
    with monkeypatch.context() as patch:
        patch.setattr(reading, "STRETCH_BYTES", 1)
        label(folder, store)
        file.write_bytes(b"".join(lines))
        patch.setattr(reading, "read_stretch", lambda *given: read.append(given[1].first_line) or original(*given))
        patch.setattr(reading, "clues_in", lambda *given: surveyed.append(given[0].first_line) or survey(*given))
        label(folder, store)
    assert read == surveyed == [len(lines) - 1, len(lines)]
    label(folder, tmp_path / "whole")
    for view in ("rejected_inputs", "journal_lines"):
        assert query(store, f"FROM {view} ORDER BY ALL") == query(tmp_path / "whole", f"FROM {view} ORDER BY ALL")


def test_a_journal_with_a_late_fault_in_its_encoding_is_treated_as_if_read_whole(folder, store, tmp_path, monkeypatch):
    file = write(folder, books()) / "journals.csv"
    (folder / "more.csv").write_bytes(file.read_bytes() + b"x,0,Rent,,5\n" * 2000 + b"x,1,\xff,,5\n")
    label(folder, tmp_path / "whole", reading={"encoding": "utf-8"})
    monkeypatch.setattr(reading, "STRETCH_BYTES", 1000)
    label(folder, store, reading={"encoding": "utf-8"})
    rejected = "FROM rejected_inputs ORDER BY ALL"
    assert query(store, rejected) == query(tmp_path / "whole", rejected)
    assert "not utf-8 throughout" in str(query(store, rejected))


def test_a_store_inside_the_input_folder_is_no_input(folder):
    label(folder, folder / "store")
    label(folder, folder / "store")
    assert query(folder / "store", "SELECT count(*) FROM source_files") == [(2,)]


def entries_of(count, *news):
    """Vendors take turns. Only every tenth invoice books to `rare`."""
    old = [
        DocumentState(f"{n:03}", "uv"[n % 2], date(2020, 1, 1), ["rare" if n % 10 == 1 else "usual"], "settled", count)
        for n in range(count)
    ]
    return [*old, *(DocumentState(f"new{n}", "u", None, ["rare"], state) for n, state in enumerate(news))]


def test_a_few_new_invoices_learn_from_their_vendors_newest_and_from_others_that_book_alike():
    [batch] = plan(entries_of(200, "new"), 500)
    assert batch.known_ids == sorted(f"{n:03}" for n in [*range(152, 200, 2), *range(121, 200, 10)])


@pytest.mark.parametrize(
    ("count", "news"),
    [
        pytest.param(200, ["corrected"], id="a correction"),
        pytest.param(180, ["new"] * 10, id="a twentieth is new"),
        pytest.param(211, ["new"], id="the tenant passes 1.25 ** 24"),
    ],
)
def test_all_the_books_teach_and_old_open_invoices_are_retried(count, news):
    stale = DocumentState("old", "w", None, ["other"], "open", 10)
    batches = plan([*entries_of(count - 1, *news), stale], 500)
    assert [(len(each.known_ids) + len(each.document_ids), "old" in each.document_ids) for each in batches] == [
        (count + len(news), True)
    ]


def test_a_night_with_few_teachers_adds_to_what_was_learned_and_forgets_nothing(folder, store, monkeypatch):
    monkeypatch.setattr(planning, "TEACHERS_OF_OTHERS", 0)
    old = [document("a", number, vendor="Acme" if number < 26 else "Zenith") for number in range(30)]
    label(write(folder, old), store)
    assert label(write(folder, [*old, document("a", 30, vendor="Zenith")]), store) == 1
    facts = "SELECT subject, invoice_count FROM learned_facts WHERE kind = 'habit' OR subject = 'courier' ORDER BY ALL"
    assert query(store, facts) == [("Acme", 26), ("Zenith", 5), ("courier", 30)]


STATES = st.sampled_from(["new", "corrected", "cut_short", "open", "settled"])


@given(st.lists(st.tuples(st.sampled_from("uvw"), st.none() | st.dates(), STATES), max_size=40), st.integers(2, 9))
def test_a_plan_is_bounded_complete_and_blind_to_order(facts, batch_size):
    entries = [DocumentState(str(n), vendor, day, ["a"], state, 30) for n, (vendor, day, state) in enumerate(facts)]
    batches = plan(entries, batch_size)
    solved = [each for batch in batches for each in batch.document_ids]
    assert len(solved) == len(set(solved))
    assert {each.document_id for each in entries if each.state not in ("open", "settled")} <= set(solved)
    for batch in batches:
        assert max(len(batch.document_ids), len(batch.known_ids)) <= batch_size
        unfinished = {each for other in batches if other.wave >= batch.wave for each in other.document_ids}
        assert not unfinished.intersection(batch.known_ids)
    random.Random(0).shuffle(entries)
    assert plan(entries, batch_size) == batches


@pytest.mark.parametrize(
    ("vendor", "codings", "size_then", "is_retried"),
    [
        pytest.param("same", ["other"], 100, True, id="its vendor has a new invoice"),
        pytest.param("other", ["same"], 100, True, id="the new invoice books its account and department"),
        pytest.param("other", ["other"], 80, True, id="its tenant has grown by a quarter"),
        pytest.param("other", ["other"], 100, False, id="nothing new bears on it"),
    ],
)
def test_when_an_open_document_is_retried(vendor, codings, size_then, is_retried):
    day = date(2025, 1, 1)
    entries = [DocumentState(str(n), "same", day, ["same"], "settled", 100) for n in range(107)]  # 1.25 ** 21 is 108.4
    entries += [
        DocumentState("new", "same", day, ["same"], "new"),
        DocumentState("open", vendor, day, codings, "open", size_then),
    ]
    [batch] = plan(entries, 500)
    assert batch.document_ids == ["new", "open"][: 1 + is_retried]


def test_a_step_is_passed_over_until_something_that_it_reads_changes(folder, store):
    def redone():
        with open_run(Store(store), {"input": {"folder": str(folder)}}) as run:
            before = {step.name: order.version(run, step) for step in order.RELEASE.upstream()}
            order.take(run, order.RELEASE, before.keys())
            after = {step.name: order.version(run, step) for step in order.RELEASE.upstream()}
        return {name for name in before if before[name] != after[name]} - {"source_files", "archived_files"}

    everything = redone()
    assert (redone(), take(store)) == (set(), 0)
    (folder / "gold.jsonl").write_text('{"document_id": "a-0", "journal_idx": 0, "label": []}\n')
    assert redone() == {"gold_labels", "scores"}
    (store / "review").mkdir(exist_ok=True)
    (store / "review/decisions.jsonl").touch()
    assert redone() == everything - {"gold_labels"}
    with open_run(Store(store)) as run:
        run.database.execute("UPDATE internal.results SET is_final = false WHERE document_id = 'a-1'")
    assert redone() == {"row_links", "back_test", "scores"}
    assert query(store, "SELECT count(*) FROM scores WHERE source = 'gold'") != [(0,)]


def test_a_night_without_change_loads_neither_the_readers_nor_the_solver(demo, store):
    shutil.copytree(demo[0], store, symlinks=True)
    code = "import sys, pipelines.cli as cli; cli.main(sys.argv[1:], standalone_mode=False); print(*sys.modules)"
    output = python(code, "run", "--store", store, stdout=subprocess.PIPE).communicate()[0]
    assert "Nothing differs from release 1" in output
    assert not {"numpy", "polars", "rowledger.readers.files", "rowledger.labelling"}.intersection(output.split())
