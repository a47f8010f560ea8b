"""Accuracy against speed."""

import io
import warnings
from collections.abc import Sequence
from itertools import cycle
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from rowledger.evaluation.experiments.report import Summary


def accuracy_against_speed(summaries: Sequence[Summary], title: str) -> str:
    """An SVG with a point for each configuration. One whose speed is unknown is a dotted line."""
    # Text stays text, so the viewer's fonts draw a Japanese name, and a $ in a name starts no formula.
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        axes = (figure := Figure(figsize=(7, 4.5))).subplots()
        axes.set(title=title, xlabel="Invoices a second", ylabel="Jaccard", xscale="log", ylim=(-0.03, 1.03))
        handles: list[Any] = []
        speeds = []
        for number, (each, marker) in enumerate(zip(summaries, cycle("osD^vP*"))):
            name, colour = f"{each.configuration}{' (unstable)' * each.is_unstable}", f"C{number % 10}"
            if (jaccard := each.jaccard) and (speed := each.invoices_per_second):
                point = speed.mean, jaccard.mean, jaccard.sd or 0, speed.sd or 0
                handles.append(axes.errorbar(*point, fmt=marker, color=colour, label=name))
                speeds.append(speed.mean)
            elif jaccard:
                handles.append(axes.axhline(jaccard.mean, linestyle=":", color=colour, label=f"{name}, speed unknown"))
        axes.set_xlim(min(speeds, default=1) / 3, max(speeds, default=1) * 3)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
        axes.legend(handles=handles, loc="upper left", bbox_to_anchor=(1.02, 1), frameon=False, title="mean ± sd")
        drawn = io.StringIO()
        figure.savefig(drawn, format="svg", bbox_inches="tight", metadata={"Date": None})
    return drawn.getvalue()
