"""`rowledger releases`."""

from pathlib import Path

import click

from pipelines.options import json_option, store_option


@click.command()
@store_option
@json_option
def releases(store_dir: Path, as_json: bool) -> None:
    """List the releases that are kept; * marks the current one."""
    import json
    from dataclasses import asdict

    from resources.store import Store

    store = Store(store_dir)
    current = store.release().number
    if not as_json:
        click.echo(
            f"  release  {'published':25}  {'invoices':>10}  {'accepted links':>14}  {'fingerprint':12}  jaccard"
        )
    for release in store.releases():
        if as_json:
            click.echo(json.dumps(asdict(release) | {"is_current": release.number == current}, ensure_ascii=False))
            continue
        overall = [each for each in release.scores if each["size"] == "all" and each["jaccard"] is not None]
        click.echo(
            f"{'*' if release.number == current else ' '} {release.number:7}  {release.published_at}  "
            f"{release.counts['invoices']:10,}  {release.counts['accepted_links']:14,}  "
            f"{release.content_fingerprint[:12]}  " + ", ".join(f"{e['jaccard']:.3f} ({e['source']})" for e in overall)
        )
