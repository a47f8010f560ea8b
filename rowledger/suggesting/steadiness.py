"""How often a tenant's books have departed from what they did the time before, and so how far to trust them next time.

The model's own probabilities suppose that the books go on as they were. This is the chance that they do.
"""

from collections.abc import Mapping, Sequence
from operator import attrgetter

import numpy as np
from pydantic import BaseModel

from rowledger.history.arrays import is_first
from rowledger.history.cues import Cues
from rowledger.history.tallies import best
from rowledger.suggesting.forecast import Forecast
from rowledger.suggesting.lessons import Lesson

_START = 0.02
"""The share of lines that depart, before a tenant's books have shown theirs."""
_START_WORTH, _TENANT_WORTH = 20.0, 10.0
"""How many lines' worth that says about a tenant, and the tenant's share about one of its vendors."""
_REORGANISED = 0.005
"""That in a month an account or a department is divided, closed or put to another use."""
_MOVES = 0.005
"""That in a month one person, phone or car goes to another department."""
_MOST_LINES = 4.0
"""An invoice counts for no more, since its lines tend to depart together."""
_DECIDING = 10.0
"""The odds from which a cue decides its row."""
_ALWAYS = 0.9
"""A label with this share of a vendor's books needs no cue."""


class Steadiness(BaseModel):
    departures: dict[str, float] = {}
    """For each vendor, the share of its next invoice's lines that can be expected to depart."""
    month_count: int = 0
    """The months in which the tenant has booked."""

    @classmethod
    def of(cls, lessons: Sequence[Lesson], cues: Cues, forecasts: Mapping[str, Forecast]) -> "Steadiness":
        """Goes through the books in order of time, and foretells each line from the lines before it."""
        replays = [_Replay(forecast, cues, kind) for kind, forecast in forecasts.items()]
        tallies = {each.vendor: [0.0, 0.0] for each in lessons}
        for lesson in lessons:
            marks = [replay.next(lesson) for replay in replays]
            lines = {line for own in marks for line in own}
            missed = {line for own in marks for line, is_kept in own.items() if not is_kept}
            weight = min(_MOST_LINES / max(len(lines), 1), 1.0)
            tallies[lesson.vendor][0] += weight * len(missed)
            tallies[lesson.vendor][1] += weight * len(lines)
        misses, trials = (sum(each[side] for each in tallies.values()) for side in (0, 1))
        usual = (misses + _START * _START_WORTH) / (trials + _START_WORTH)
        return cls(
            departures={
                vendor: round((misses + usual * _TENANT_WORTH) / (trials + _TENANT_WORTH), 4)
                for vendor, (misses, trials) in tallies.items()
            },
            month_count=len({day.replace(day=1) for each in lessons if (day := each.items.day)}),
        )

    def of_coding(self, vendor: str, months: float) -> float:
        """That the vendor's rows are coded as before. A steady past does not foretell a reorganisation."""
        return float((1 - max(self.departures.get(vendor, _START), _REORGANISED)) * (1 - _REORGANISED) ** (months - 1))

    def of_convention(self, months: float) -> float:
        """That tax or freight is still pooled or spread as it was.

        That is one choice of the bookkeeper's, so it has had one trial a month, however many invoices show it. This is
        Jeffreys' estimate after so many trials.
        """
        return float((1 - 0.5 / (self.month_count + 1)) ** months)


def none_moved(holder_count: int, months: float) -> float:
    return float((1 - _MOVES) ** (holder_count * months))


class _Replay:
    """For accounts or for departments, where each deciding cue went last."""

    def __init__(self, forecast: Forecast, cues: Cues, kind: str) -> None:
        self._label, self._last = attrgetter(kind), dict[tuple[str, str], set[str]]()
        self._deciding, self._row_count = _deciding(forecast, cues), 0
        self._plain = {
            vendor for vendor, own in forecast.by_vendor.items() if own[best(own)] >= _ALWAYS * sum(own.values())
        }

    def next(self, lesson: Lesson) -> dict[int, bool]:
        """For each line that has a row with such a past, whether all those rows went where they did before."""
        marks, seen = dict[int, bool](), dict[tuple[str, str], set[str]]()
        for row, line in enumerate(lesson.accepted, self._row_count):
            if line:
                text = self._deciding.get(row, "")
                if text or lesson.vendor in self._plain:
                    key, label = (lesson.vendor, text), self._label(line)
                    seen.setdefault(key, set()).add(label)
                    if key in self._last:
                        marks[line.journal_idx] = marks.get(line.journal_idx, True) and label in self._last[key]
        self._last |= seen
        self._row_count += len(lesson.accepted)
        return marks


def _deciding(forecast: Forecast, cues: Cues) -> dict[int, str]:
    """For each row that a cue decides, the first with the highest odds."""
    odds = forecast.odds(cues)
    highest = np.full(cues.rows.max(initial=0) + 1, _DECIDING)
    np.maximum.at(highest, cues.rows, odds)
    cues = cues.only(odds == highest[cues.rows])
    cues = cues.only(is_first(cues.rows))
    return {row: cues.texts[cue] for row, cue in zip(cues.rows.tolist(), cues.cues.tolist(), strict=True)}
