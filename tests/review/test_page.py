"""The page in Chromium, served by the real command."""

import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from resources.reviewing import decision_log
from resources.store import Store
from tests.app.books import COMMAND, ROOT, free_port, is_listening, wait_for
from tests.app.test_ui import QUIET
from tests.review.stores import TIE, TIE_LINES, bill, pdf_of, run, write

MARKUP = "<img src=x onerror=document.title=1>"
LONG = [(f"Phone {number} {'East' if number % 3 else 'West'}", 1000 + number * 7) for number in range(300)]
PRINTED = bill("", vendor="株式会社青葉工務店", tenant="paper")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def site(tmp_path_factory, require, font):
    """The browser, the address and the log."""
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
    ]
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
                yield browser, f"http://127.0.0.1:{port}/", decision_log(Store(root / "store"))
        finally:
            server.terminate()


@pytest.fixture
def log(site):
    site[2].path.unlink(missing_ok=True)
    return site[2]


@pytest.fixture
def open_page(site, log):
    browser, address, _ = site
    contexts, faults = [], []

    def open_(tenant, locale="en"):
        contexts.append(browser.new_context(locale=locale))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: request.url.startswith(address) or faults.append(request.url))
        page.goto(address)
        page.select_option("#tenant", tenant)
        page.fill("#who", "sato")
        press(page, "Enter")
        return page

    yield open_
    for context in contexts:
        context.close()
    assert faults == []


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("main")).to_have_attribute("aria-busy", "false")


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
    expect(page.locator("#message")).to_contain_text("do not add up")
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
    page = open_page("tax", locale="ja")
    page.click("#lines .entry")
    expect(page.locator("#difference")).to_have_text("✓ 金額一致")
    expect(page.locator("#arithmetic")).to_contain_text("6,865, × 1.10 切り捨て = 7,551")
    page.click("text=Ink")
    expect(page.locator("#difference")).to_have_text("差額 2,194")
    page.click("#language")
    expect(page.locator("nav .current")).to_have_text("Queue")


def test_300_rows_are_picked_by_a_filter(open_page, log):
    page = open_page("long")
    page.click("#lines .entry")
    press(page, "c", "/")
    page.keyboard.type("ｗｅｓｔ")
    press(page, "Enter", "f")
    expect(page.locator("#difference")).to_have_text("✓ Adds up")
    expect(page.locator("#difference")).to_be_in_viewport()
    press(page, "Enter")
    assert answers(log) == [{0: list(range(0, 300, 3))}]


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
    expect(page.locator("#tables")).to_contain_text("Lamp")
    press(page, "Enter")
    expect(page.locator("#progress")).to_have_text("Vouchers without an invoice: 0")
    assert [(each.document_id, each.voucher.voucher_id) for each in log.read()] == [("3", "v7")]
    press(page, "u")
    expect(page.locator("#progress")).to_have_text("Vouchers without an invoice: 1")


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
