import os
import shutil
import subprocess

from playwright.sync_api import expect, sync_playwright

from tests.app.books import COMMAND, ROOT, cli, free_port, is_listening, wait_for

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def test_the_ui_shows_the_lineage_a_failed_check_and_the_charts(store, tmp_path, require):
    """With SCREENSHOTS=docs/images it also renews the pictures in the docs."""
    chromium = require(shutil.which("chromium"), "needs chromium on the PATH")
    store.mkdir()
    (store / "rowledger.toml").write_text("[checks]\nmin_recall = 0.99\n[schedule]\nnightly = false\n")
    assert "Check failed: recall" in cli("demo", "--store", store).output
    (tmp_path / "assets.py").write_text("raise ImportError('a file of the user\\'s own')")
    port, pictures = free_port(), ROOT / os.environ.get("SCREENSHOTS", tmp_path)
    command = [COMMAND[0], "-P", *COMMAND[1:], "ui", "--store", "store", "--port", str(port)]
    # As a script's background job, which must still stop when it is told to.
    server = subprocess.Popen(["sh", "-c", 'trap "" INT; exec "$@"', "sh", *command], cwd=tmp_path)
    try:
        wait_for(lambda: is_listening(port) or server.poll() is not None)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
            page = browser.new_page(viewport={"width": 1680, "height": 900})
            site = f"http://127.0.0.1:{port}"
            page.route(lambda url: not url.startswith(site), lambda route: route.abort())
            expect.set_options(timeout=60_000)

            page.goto(f"{site}/locations/rowledger/asset-groups/dataset")
            for name in ("source_files", "invoices", "journal_lines", "invoice_rows", "row_links"):
                expect(page.get_by_text(name, exact=True).first).to_be_visible()
            page.wait_for_timeout(4000 if "SCREENSHOTS" in os.environ else 0)
            page.screenshot(path=pictures / "dagster-lineage.png")

            page.goto(f"{site}/assets/labels?view=checks&checkDetail=recall")
            expect(page.get_by_text("where 0.99 is required").first).to_be_visible()
            expect(page.get_by_text("Failed", exact=True).first).to_be_visible()
            expect(page.get_by_text("pine-2207").first).to_be_visible()
            page.screenshot(path=pictures / "dagster-check.png")

            page.goto(f"{site}/assets/line_results?view=events")
            page.get_by_text("[Show Markdown]").first.click()
            chart = page.get_by_alt_text("Lines by invoice month")
            expect(chart).to_have_js_property("naturalWidth", 640)
            browser.close()
    finally:
        server.terminate()
        server.wait(timeout=90)
