"""Tells someone that a run went wrong."""

import json
import urllib.request
from collections.abc import Sequence
from html import escape


def call_webhook(url: str, store: str, run_id: str, problems: Sequence[str]) -> None:
    """POST one JSON object; its `text` is what Slack, Google Chat and Mattermost show. Raises OSError on failure."""
    # Chat services read <...> as a mention or a link, and a problem can quote an input.
    text = escape("\n".join([f"rowledger, in {store}:", *problems]), quote=False)
    body = json.dumps({"text": text, "store": store, "run_id": run_id, "problems": list(problems)}).encode()
    with urllib.request.urlopen(urllib.request.Request(url, body, {"Content-Type": "application/json"}), timeout=15):
        pass
