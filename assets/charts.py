"""Bar charts for the Dagster UI, as SVG: importing a plotting library would cost a small run more than publishing."""

import base64
from collections.abc import Sequence
from html import escape
from typing import Any

import dagster as dg

_COLOURS = {"accepted": "#2a9d8f", "ambiguous": "#e9b949", "unexplained": "#c8553d"}
_LEFT, _BAR, _RIGHT, _TOP, _STEP = 130, 380, 130, 56, 22


def status_chart(title: str, rows: Sequence[tuple[Any, ...]], *, as_shares: bool) -> dg.MetadataValue[Any]:
    """One stacked bar for each row of name, accepted, ambiguous and unexplained line counts."""
    if not rows:
        return dg.MetadataValue.text("none")
    width, height = _LEFT + _BAR + _RIGHT, _TOP + _STEP * len(rows) + 8
    longest = max(sum(counts) for _, *counts in rows)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" font-family="sans-serif" '
        f'font-size="12" fill="#222">{_box(0, 0, width, height, "#fff")}',
        f'<text x="12" y="20" font-size="14" font-weight="bold">{escape(title)}</text>',
    ]
    for number, (status, colour) in enumerate(_COLOURS.items()):
        left = _LEFT + number * 110
        parts += [_box(left, 32, 10, 10, colour), f'<text x="{left + 15}" y="41">{status}</text>']
    for number, (name, *counts) in enumerate(rows):
        x, y, total = float(_LEFT), _TOP + _STEP * number, sum(counts)
        parts.append(f'<text x="{_LEFT - 8}" y="{y + 12}" text-anchor="end">{escape(name)}</text>')
        for count, colour in zip(counts, _COLOURS.values(), strict=True):
            length = _BAR * count / (total if as_shares else longest)
            parts.append(_box(x, y, length, 16, colour))
            x += length
        caption = f"{counts[0] / total:.0%} of {total:,}" if as_shares else f"{total:,}"
        parts.append(f'<text x="{x + 6:.1f}" y="{y + 12}">{caption}</text>')
    image = base64.b64encode("".join([*parts, "</svg>"]).encode()).decode()
    return dg.MetadataValue.md(f"![{title}](data:image/svg+xml;base64,{image})")


def _box(x: float, y: float, width: float, height: float, colour: str) -> str:
    return f'<rect x="{x:.1f}" y="{y}" width="{width:.1f}" height="{height}" fill="{colour}"/>'
