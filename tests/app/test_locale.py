"""A scheduler often starts a command with no locale at all."""

import os
import subprocess
import sys

import pytest


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_read_shows_japanese_in_an_ascii_locale(tmp_path, options):
    file = tmp_path / "仕訳.csv"
    file.write_text("document_id,journal_idx,account_item_name,amount\na,0,通信費,1100\n", encoding="utf-8")
    plain = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "pipelines", "read", file, *options]
    shown = subprocess.run(command, env=plain, capture_output=True, check=True).stdout.decode()
    assert "通信費" in shown
    assert ("仕訳.csv" in shown) == bool(options)
