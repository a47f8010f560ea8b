"""What the printed tax allows, where an invoice does not show which row has which rate."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from itertools import product

_MOST_TRIED = 2_500
_MOST_WAYS = 3
"""Where more ways than this give the tax, it says too little about any row."""
_STEPS = 400
_LOCAL_STEPS = (16, 46)
"""Sales tax of 4% to 11.5%."""
_MOST_LOCAL = 5


def mixes(
    amounts: Sequence[int], known: Sequence[Decimal | None], stated: Sequence[Decimal], tax: int, *, includes_tax: bool
) -> list[list[Decimal]]:
    """The few ways of giving the rows without a rate one of `stated`, and not all the same, that come to the tax."""
    unknown = known.count(None)
    if len(stated) ** min(unknown, 12) > _MOST_TRIED:
        return []
    share = {rate: rate / (100 + rate * includes_tax) for rate in {*stated, *known} if rate is not None}
    found = []
    for chosen in product(stated, repeat=unknown):
        guesses = iter(chosen)
        rates = [next(guesses) if rate is None else rate for rate in known]
        exact = sum((amount * share[rate] for amount, rate in zip(amounts, rates, strict=True)), Decimal(0))
        # The tax of each rate is rounded by itself.
        if len(set(chosen)) > 1 and abs(exact - tax) < len(set(filter(None, rates))):
            found.append(rates)
    return found if len(found) <= _MOST_WAYS else []


def local_rates(sums: Iterable[int], amounts: Sequence[int], tax: int, whole: int) -> list[Decimal]:
    """The rates, in steps of a quarter percent, that take one of the `sums` of rows to one of the lines' `amounts`.

    Those that reach most lines come first. There are none if they are too low to give the `tax` on the `whole`.
    """
    reached: dict[int, set[int]] = defaultdict(set)
    for net, amount in product(filter(None, sums), amounts):
        steps = round(Fraction(_STEPS * (amount - net), net))
        if _LOCAL_STEPS[0] <= steps <= _LOCAL_STEPS[1] and abs(net * steps - _STEPS * (amount - net)) <= _STEPS:
            reached[steps].add(amount)
    ranked = sorted(reached, key=lambda steps: (-len(reached[steps]), -max(map(abs, reached[steps])), steps))
    kept = ranked[:_MOST_LOCAL]
    return [Decimal(100 * steps) / _STEPS for steps in kept] if kept and (max(kept) + 1) * whole >= _STEPS * tax else []


def blend(printed: int, tax: int, *, includes_tax: bool) -> Fraction | None:
    """The factor that adds the tax to the items, or takes it off, in proportion to their amounts."""
    if not printed or not 0 < Fraction(tax, printed) < 1:
        return None
    return Fraction(printed - tax if includes_tax else printed + tax, printed)
