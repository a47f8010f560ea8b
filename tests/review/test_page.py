"""The page in Chromium, served by the real command."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from resources.review_files import decision_log
from resources.reviewing import open_review
from resources.store import Store
from tests.app.books import COMMAND, ROOT, free_port, is_listening, wait_for
from tests.app.test_ui import QUIET
from tests.review.stores import TIE, TIE_LINES, bill, decide, pdf_of, phones, plans, run, write

MARKUP = "<img src=x onerror=document.title=1>"
LONG = [(f"Phone {number} {'East' if number % 3 else 'West'}", 1000 + number * 7) for number in range(300)]
PRINTED = bill("", vendor="株式会社青葉工務店", tenant="paper")
expect.set_options(timeout=30_000)


def reorganised():
    """営業部 becomes 販売課 in March, and a number is printed only on the first of its rows."""
    bills = []
    for month in range(1, 5):
        lines = [("通信費", name, 3500 + month) for name in ("営業部" if month < 3 else "販売課", "総務部")]
        invoice, journal = bill(f"r{month}", [], lines, tenant="moved", day=f"2025-0{month}-15")
        rows = [
            row
            for number in ("090-1111-2222", "090-3333-4444")
            for row in ([number, "基本料", "3000"], ["", "通話料", str(500 + month)])
        ]
        table = {"header": ["電話番号", "内訳", "金額"], "rows": [*rows, ["", "合計", str(7000 + 2 * month)]]}
        bills.append((invoice | {"tables": [table]}, journal))
    return bills


@pytest.fixture(scope="module")
def site(tmp_path_factory, require, font):
    """The browser, the address, the log, and a decision on an invoice whose first line has been renamed since."""
    chromium = require(shutil.which("chromium"), "needs chromium on the PATH")
    root, port = tmp_path_factory.mktemp("page"), free_port()
    taxed = bill("tax", [("Pens", 4870), ("Ink", 1995)], [("Goods", "", 7551), ("Fees", "", 40)], tenant="tax")
    taxed[0]["tables"][0]["rows"][-1:] = [["Subtotal", "6865"], ["Tax 10%", "686"], ["Total", "7551"]]
    west = sum(amount for text, amount in LONG if "West" in text)
    bills = [
        bill("1"),
        bill("2", lines=[*TIE_LINES[:2], ("Misc", "", 1)], vendor="Bolt", day="2024-01-31"),
        bill("3", [("Desk", 700), ("Lamp", 311)], [("Goods", "", 700)], voucher="v7"),
        bill(MARKUP, [*TIE[:2], (MARKUP, 9)], [*TIE_LINES[:2], (MARKUP, "", 9)], tenant="markup", vendor=MARKUP),
        bill("long", LONG, [("Phones", "West", west), ("Fees", "", 1)], tenant="long"),
        taxed,
        bill(
            "rent",
            [("Rent", 9001), ("Lamp", 311)],
            [("Rent", "North", 7101), ("Rent", "South", 1900), ("Lights", "", 811)],
            tenant="rent",
        ),
        plans("販売", tenant="plans"),
        *phones("phones"),
        *reorganised(),
    ]
    run(write(root / "in", [plans(tenant="plans")]), root / "store")
    lapsing = decide(open_review(Store(root / "store")), "plans", {0: [1], 1: [0]}, tenant="plans", who="abe")
    decision_log(Store(root / "store")).path.unlink()
    folder = write(root / "in", bills)
    (folder / "paper").mkdir()
    (folder / "paper/bill.pdf").write_bytes(pdf_of(PRINTED[0])[0])
    with (folder / "journals.csv").open("a", encoding="utf-8") as journal:
        journal.writelines(line.replace(",,,\n", ",v1,株式会社青葉工務店,2025-01-31\n") for line in PRINTED[1])
    run(folder, root / "store")
    shutil.rmtree(folder)
    with subprocess.Popen([*COMMAND, "review", "--store", root / "store", "--port", str(port)], cwd=ROOT) as server:
        try:
            wait_for(lambda: is_listening(port) or server.poll() is not None)
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
                yield browser, f"http://127.0.0.1:{port}/", decision_log(Store(root / "store")), lapsing
        finally:
            server.terminate()


@pytest.fixture
def log(site):
    site[2].path.unlink(missing_ok=True)
    return site[2]


@pytest.fixture
def open_page(site, log):
    browser, address, *_ = site
    contexts, faults = [], []

    def open_(tenant, locale="en", who="sato", view="#queue"):
        contexts.append(browser.new_context(locale=locale, viewport={"width": 1366, "height": 768}))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address + view.removeprefix(address))
        press(page)
        if tenant:
            page.select_option("#tenant", tenant)
        page.fill("#who", who)
        press(page, "Enter")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []


def press(page, *keys):
    """As someone who looks at the screen before each key."""
    for key in (None, *keys):
        if key:
            page.keyboard.press(key)
        page.wait_for_selector("main[aria-busy=false]")


def picked(page):
    return page.locator("tr.picked td:nth-child(2)")


def answers(log):
    return [{each.journal_idx: [row for _, row in each.rows] for each in entry.answers} for entry in log.read()]


def test_a_whole_review_from_the_keyboard(open_page, log):
    page = open_page("a")
    page.select_option("#vendor", "Acme")
    expect(page.locator("#progress")).to_have_text("Open invoices: 1")
    expect(page.locator("#tables .badge")).to_have_text(["1", "2", "3", ""])
    expect(page.locator(".working")).to_contain_text("Other rows explain it about as well")
    press(page, "r")
    expect(picked(page)).to_have_text(["Seat Abe"])
    press(page, "Enter", "c", "Enter")
    expect(page.locator("#message")).to_contain_text("no rows are picked")
    press(page, "ArrowUp", "Space", "Enter")
    expect(page.locator("#facts")).to_have_text("Nothing is left here.")
    press(page, "u", "x")
    assert answers(log) == [{0: [1]}, {1: [0]}, {}, {1: []}]
    assert {each.who for each in log.read()} == {"sato"}


def test_skipping_filtering_and_accepting_all(open_page, log):
    page = open_page("a")
    first = page.locator("h1").inner_text()
    press(page, "s")
    assert {first, page.locator("h1").inner_text()} == {"Acme", "Bolt"}
    page.select_option("#reason", "no_match")
    expect(page.locator("#list .entry")).to_have_text([re.compile("Bolt")])
    press(page, "a")
    assert answers(log) == [{0: [0], 1: [1]}]
    expect(page.locator("#lines .state")).to_have_text(["reviewed", "reviewed", "open"])


def test_clicking_rows_shows_the_difference_under_the_tax_rules_in_both_languages(open_page):
    page = open_page("", locale="ja", view="#find?tenant_id=tax&document_id=tax")
    page.click("#lines .entry")
    expect(page.locator("#difference")).to_have_text("✓ 金額一致")
    expect(page.locator("#arithmetic")).to_contain_text("6,865, × 1.10 切り捨て = 7,551")
    page.click("text=Ink")
    expect(page.locator("#difference")).to_have_text("差額 2,194")
    page.click("#language")
    expect(page.locator("nav .current")).to_have_text("Find")


def test_300_rows_are_picked_by_a_filter(open_page, log):
    page = open_page("long")
    page.click("#lines .entry")
    press(page, "c", "/")
    page.keyboard.type("ｗｅｓｔ")
    press(page, "Enter", "f")
    expect(page.locator("#difference")).to_have_text("✓ Adds up")
    expect(page.locator("#difference")).to_be_in_viewport()
    page.fill("#search", "east")
    expect(page.locator("tr.picked:visible")).to_have_count(100)
    press(page, "Enter", "Enter")
    assert answers(log) == [{0: list(range(0, 300, 3))}]
    expect(page.locator("#search")).to_have_value("")
    expect(page.locator("tr.linkable:visible")).to_have_count(300)


def test_the_second_tab_is_told_and_saves_nothing(open_page, log):
    first, second = open_page("markup"), open_page("markup")
    press(first, "Enter")
    press(second, "x")
    expect(second.locator("#message")).to_contain_text("another tab")
    expect(second.locator("#lines .state").first).to_have_text("reviewed")
    assert len(log.read()) == 1


def test_invoice_text_stays_text(open_page):
    page = open_page("markup")
    for part in ("h1", "#list", "#tables", "#lines"):
        expect(page.locator(part)).to_contain_text(MARKUP)
    assert (page.locator("img[src=x]").count(), page.title()) == (0, "rowledger")


def test_the_audit_hides_the_answer_and_reports_precision(open_page, log):
    page = open_page("tax")
    page.click("text=Audit")
    expect(page.locator("#progress")).to_contain_text("Its answer is hidden")
    expect(page.locator("#difference")).to_have_text("Difference 7,551")
    assert page.locator("tr.linked").count() == 0
    press(page, "Space", "ArrowDown", "Space", "Enter")
    expect(page.locator("#progress")).to_contain_text("Precision 100.0% (95% interval 20.7% to 100.0%)")
    assert [each.source for each in log.read()] == ["audit"]


def test_a_voucher_is_paired_and_unpaired(open_page, log):
    page = open_page("a")
    page.click("text=Pairing")
    press(page, "/")
    page.keyboard.type("chair")
    expect(page.locator("#facts")).to_have_text("No invoice was found.")
    page.fill("#query", "lamp")
    expect(page.locator("#tables")).to_contain_text("Lamp")
    press(page, "Enter")
    for key in ("Enter", "y"):
        page.keyboard.press("Enter")
        expect(page.locator("dialog")).to_contain_text("The voucher is for 700, and the invoice for 1,011.")
        expect(page.locator("dialog")).to_be_visible()
        assert log.read() == []
        page.keyboard.press(key)
        press(page)
    expect(page.locator("#progress")).to_have_text("Vouchers without an invoice: 0")
    assert [(each.document_id, each.voucher.voucher_id) for each in log.read()] == [("3", "v7")]
    press(page, "u")
    expect(page.locator("#progress")).to_have_text("Vouchers without an invoice: 1")
    press(page, "x")
    expect(page.locator("#progress")).to_have_text("Vouchers without an invoice: 0")
    assert (log.read()[-1].document_id, log.read()[-1].voucher.voucher_id) == ("", "v7")


def test_each_row_is_shown_on_its_page_image(open_page):
    page = open_page("paper")
    expect(page.locator("#paper img")).to_have_js_property("naturalHeight", 1750)
    for row_idx, text in enumerate(("Seat Ito", "Seat Abe", "Setup")):
        page.click(f"#tables >> text={text}")
        expect(page.locator("#box")).to_be_in_viewport()
        image, box = page.locator("#paper img").bounding_box(), page.locator("#box").bounding_box()
        _, top, _, bottom = pdf_of(PRINTED[0])[1][0, row_idx].box
        assert top < (box["y"] + box["height"] / 2 - image["y"]) / image["height"] < bottom
    with page.expect_download() as download:
        page.click("#facts >> text=bill.pdf")
    assert download.value.path().read_bytes().startswith(b"%PDF")


def test_rows_add_up_only_by_a_remainder_that_exists(open_page):
    page = open_page("plans")
    page.click("#lines >> text=2,201")
    expect(page.locator("#difference")).to_have_text("✓ Adds up")
    press(page, "c")
    page.click("text=Dプラン")
    expect(page.locator("#difference")).to_have_text("Difference -2")


def test_a_reviewer_is_asked_before_cancelling_anothers_decision_who_can_still_undo(open_page, log):
    first = open_page("plans", who="abe")
    press(first, "Enter")
    second = open_page("plans")
    press(second, "c")
    second.click("text=Aプラン")
    second.keyboard.press("Enter")
    expect(second.locator("dialog")).to_contain_text("This cancels what abe decided for line 1")
    assert len(log.read()) == 1
    second.keyboard.press("y")
    expect(second.locator("#message")).to_contain_text("Saved")
    first.reload()
    expect(first.locator(".lapse")).to_contain_text("sato gave its rows to another line")
    press(first, "u")
    expect(first.locator("#message")).to_have_text("Undone.")
    assert answers(log) == [{0: [0]}, {1: [0]}, {}]


def test_a_save_whose_reply_is_lost_is_recorded_once_and_reported_truly(open_page, log):
    page = open_page("plans")
    page.route("**/api/answer", lambda route: (route.fetch(), route.abort()))
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("may or may not be saved")
    page.unroute("**/api/answer")
    press(page, "Enter")
    expect(page.locator("#message")).to_contain_text("Saved")
    assert answers(log) == [{0: [0]}]


def test_a_lapsed_decision_shows_its_rows_and_its_cause_and_one_key_confirms_it(open_page, log, site):
    log.append(lambda _: site[3])
    page = open_page("plans")
    expect(page.locator("#lines .state")).to_have_text(["open", "reviewed", "accepted", "accepted"])
    expect(page.locator(".lapse")).to_contain_text("The line has changed; it was 通信費 · 営業 · 1,100")
    expect(picked(page)).to_have_text(["Bプラン"])
    press(page, "Enter")
    assert answers(log)[1:] == [{0: [1]}]


def test_a_double_click_or_a_double_key_decides_one_line(open_page, log):
    page = open_page("a")
    page.select_option("#vendor", "Bolt")
    press(page)
    page.dblclick("#keys >> text=accept >> nth=0", delay=60)
    press(page)
    page.keyboard.press("Enter")
    page.keyboard.press("x")
    press(page)
    assert answers(log) == [{0: [0]}, {1: [1]}]


def test_the_japanese_page_is_japanese_fits_a_small_screen_and_takes_keys_from_the_input_method(open_page, log):
    page = open_page("plans", locale="ja", who="佐藤")
    for key, code in (("Process", "KeyC"), ("ｊ", "KeyJ"), ("の", "KeyK")):
        page.dispatch_event("body", "keydown", {"key": key, "code": code, "keyCode": 229})
    page.click("text=Cプラン")
    page.dispatch_event("#search", "keydown", {"key": "Enter", "isComposing": True})
    press(page, "Enter")
    expect(picked(page)).to_have_text(["Cプラン"])
    expect(page.locator("#message")).to_contain_text("保存していません。明細の合計が")
    page.click("#lines >> text=2,203")
    expect(page.locator("#rule")).to_have_text("消費税を加算・税率ごと・切り捨て")
    assert not re.search("[a-z]{3}", page.inner_text("#side") + page.inner_text("#status"))
    assert page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]") == [1366, 768]
    log.path.write_text("oops\n")
    press(page, "x")
    expect(page.locator("#message")).to_contain_text("1行目）が壊れています")


def test_an_answer_settles_a_vendors_lines_without_a_run_and_is_undone_from_the_list(open_page, log):
    page = open_page("phones", view="")
    expect(page.locator(".question")).to_contain_text("Whose is 090-1111-2222?")
    expect(page.locator(".question")).to_contain_text("8 open lines of 4 invoices wait on it")
    page.click(".question >> text=総務部")
    press(page, "m")
    page.select_option("[name=since]", "2025-04-01")
    expect(page.locator(".question")).to_contain_text("Your answer: 総務部 → 営業部 from April 2025")
    page.click(".question button:has-text('総務部')")
    press(page, "Enter")
    expect(page.locator("#progress")).to_contain_text("Lines that answers have settled: 8")
    expect(page.locator("#left")).to_contain_text("0 of 8 lines left")
    expect(page.locator("#list .entry")).to_have_count(0)
    page.click("nav >> text=Decisions")
    expect(page.locator("#list .entry")).to_have_text([re.compile("090-1111-2222: 総務部.*sato.*stands")])
    press(page, "u")
    expect(page.locator("#list")).to_contain_text("undone by sato")


def test_an_answer_that_names_a_closed_department_is_led_to_its_successor(open_page, log):
    page = open_page("moved", view="#questions")
    page.click("#list >> text=090-1111-2222")
    press(page)
    page.click(".question button:has-text('営業部')")
    expect(page.locator(".note")).to_contain_text("These bills have 営業部 only until February 2025")
    press(page, "m")
    expect(page.locator(".question")).to_contain_text("Your answer: 営業部 → 販売課 from March 2025")
    page.dblclick("#answer", delay=60)
    press(page)
    assert [[period.value for period in each.reply.periods] for each in log.read()] == [["営業部", "販売課"]]


def test_the_filter_finds_rows_by_what_is_printed_once_above_them(open_page):
    page = open_page("moved")
    press(page, "c")
    page.fill("#search", "3333")
    press(page, "Enter", "f")
    expect(page.locator("tr.picked td:nth-child(3)")).to_have_text(["基本料", "通話料"])
    expect(page.locator("#difference")).to_have_text("✓ Adds up")


def test_an_accepted_invoice_is_found_and_its_address_opens_it(open_page):
    page = open_page("")
    page.click("nav >> text=Find")
    page.fill("#query", "pens 7,551")
    expect(page.locator("#progress")).to_have_text("Invoices found: 1")
    expect(page.locator("#tables")).to_contain_text("Pens")
    assert page.url.endswith(page.get_attribute("#address", "href"))
    expect(open_page("", view=page.url).locator("#tables")).to_contain_text("Pens")


def test_shares_are_typed_and_a_misread_amount_is_corrected(open_page, log):
    page = open_page("rent")
    page.click("#lines .entry")
    press(page, "c", "j", "c")
    page.click("#tables >> text=Rent")
    press(page, "p")
    north, south, _ = page.locator("#form input").all()
    south.fill("")
    north.fill("７０％")
    expect(page.locator("#rest")).to_have_text("Rest 2,701 of 9,001")
    north.fill("7,101")
    page.select_option("[name=by]", "amount")
    page.click("#form label:has-text('South') button")
    expect(page.locator("#rest")).to_have_text("Rest 0 of 9,001")
    press(page, "Enter", "Enter")
    assert {each.journal_idx: each.share_of for each in log.read()[0].answers} == {0: {(0, 0): 7101}, 1: {(0, 0): 1900}}
    page.click("#tables >> text=Lamp")
    press(page, "e")
    page.keyboard.type("811")
    press(page, "Enter", "Space")
    expect(page.locator("#tables")).to_contain_text("corrected: item 811")
    expect(page.locator("#difference")).to_have_text("✓ Adds up")


def test_a_line_among_the_questions_is_decided_there_and_settles_others(open_page, log):
    page = open_page("phones", view="#questions")
    page.click("#list >> text=Which rows are in 総務部")
    press(page)
    expect(page.locator("#search")).to_be_visible()
    press(page, "Enter")
    assert [len(each.answers) for each in log.read()] == [1]
    expect(page.locator("#progress")).to_contain_text("Lines that answers have settled")
    expect(page.locator("body")).to_have_attribute("data-mode", "questions")
    press(page, "u")
    expect(page.locator("#left")).to_contain_text("8 of 8 lines left")
