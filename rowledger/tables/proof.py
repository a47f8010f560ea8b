"""Checking a reading: its equations, the misread figures that they mend, and the amounts that they prove."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import islice

from rowledger.core.records import Invoice, Node, Repair, RowKey
from rowledger.tables.checks import Check, Kind, proven_figures
from rowledger.tables.entries import Entry, stated_rate
from rowledger.tables.figures import Figure, Figures, Sight, split_unit
from rowledger.tables.hints import name_in_sum
from rowledger.tables.reader import understand
from rowledger.tables.repair import repair
from rowledger.tables.rows import LINKABLE, Role
from rowledger.tables.trees import Branch, grow_tree
from rowledger.tax.amounts import tax_on
from rowledger.tax.rates import rates_in_force

_ZERO = Decimal(0)
_MOST_ROUNDS = 4
_MOST_UNDONE = 8
_ADDED = frozenset({Role.TAX, Role.WITHHOLDING, Role.ROUNDING, Role.SUMMARY})


def audit(invoice: Invoice, sight: Sight) -> "Account":
    """Read the invoice, mend what its equations settle, and read it again until nothing changes."""
    figures = Figures(invoice, sight)
    account = Account(figures)
    if sight.read_again:
        for _ in range(_MOST_ROUNDS):
            before = figures.values()
            # Products first: they do not depend on which rows were taken for sums.
            repair([check for check in account.checks if check.kind is Kind.PRODUCT])
            if figures.values() == before:
                repair(account.checks)
            if figures.values() == before:
                break
            account = Account(figures)
        # A sum may have been bent to rows that an earlier round took for its own.
        for figure in [each for each in figures.repaired() if each.reason == Kind.SUM and each.first_value][
            :_MOST_UNDONE
        ]:
            mended, figure.value = figure.value, figure.first_value
            rival = Account(figures)
            if rival.is_balanced and all(check.holds() for check in rival.checks if figure in check.figures):
                account = rival
            else:
                figure.value = mended
    return account


class Account:
    """One reading of the figures as they stand, with its equations."""

    def __init__(self, figures: Figures) -> None:
        self.figures, self.sight = figures, figures.sight
        self.entries, self.reading, notation = understand(figures.as_read(), self.sight)
        self.unit = notation.unit
        self.roots = grow_tree(self.entries, self.sight.titles, self.unit)
        self.leaves = [b.prints[0] for root in self.roots for b in root.walk() if not b.children]
        self.checks = [*self._in_rows(), *self._of_sections()]
        self.closing = list(self._of_the_foot())
        """The equations that tie all billed rows to a printed sum."""
        self.checks += self.closing
        self.checks += self._of_tax_and_copies()
        self.proven = proven_figures(self.checks)
        left_out = sum(entry.role is Role.OTHER and entry.is_product for entry in self.entries)
        if not self.is_balanced or left_out > max(1, len(self.leaves) / 2):
            self.proven -= {self._amount(entry) for entry in self._doubtful(self.roots, is_top=True)}

    @property
    def is_balanced(self) -> bool:
        """Every sum holds, up to the total."""
        sums = [*self.closing, *(check for check in self.checks if check.kind is Kind.SUM)]
        return bool(self.closing) and all(check.holds() for check in sums)

    @property
    def total(self) -> Decimal | None:
        """That of the tables, unless nothing proves it and the text names another."""
        stated, total = self.figures.invoice.total, self.reading.total
        if total is None or stated is None or self.is_total_proven:
            return stated if total is None else total
        is_printed = any(entry.role is not Role.ITEM and entry.amount == total for entry in self.entries)
        return total if is_printed and not self.sight.recognised and abs(total) >= abs(stated) else stated

    @property
    def is_total_proven(self) -> bool:
        total, stated = self.reading.total, self.figures.invoice.total
        if not self.closing or not all(check.holds() for check in self.closing):
            return False
        sums = {abs(entry.value) for entry in self.entries if entry.covers}
        if stated and total and abs(stated) > abs(total) and abs(stated) not in sums and not self.sight.recognised:
            return False
        cells = (cell.number for entry in self.entries if entry.role is Role.TOTAL for cell in entry.cells)
        is_rounded = any(total and number and 0 < abs(number - total) < self.unit for number in cells)
        return not is_rounded and any(figure.value == total for figure in self.proven)

    @property
    def merit(self) -> tuple[bool, float]:
        """How well the cells were found, to compare two ways of cutting up the same pages."""
        proven = sum(self._amount(leaf) in self.proven for leaf in self.leaves)
        return self.is_balanced and self.is_total_proven and 2 * proven > len(self.leaves), proven / (
            len(self.leaves) + 1
        ) if self.leaves else -1

    def invoice(self, *, has_tree: bool = True) -> Invoice:
        """The invoice with its repairs, and with what proves each row."""
        repairs = tuple(map(_repair_of, self.figures.repaired()))
        mended = {(each.row, each.column): each.repaired for each in repairs}
        proofs = self._proofs()
        doubted = [e.key for e in self.entries if e.role in LINKABLE and e.amount and e.key not in proofs]
        tables = []
        for index, table in enumerate(self.figures.invoice.tables):
            keys = [RowKey(index, row_idx) for row_idx in range(len(table.rows))]
            rows = tuple(tuple(mended.get((key, i), text) for i, text in enumerate(table.rows[key[1]])) for key in keys)
            unproven = {*table.unproven_rows, *(key.row_idx for key in doubted if key.table_idx == index)}
            named = tuple(proofs.get(key, "") for key in keys)
            update = {"rows": rows, "unproven_rows": tuple(sorted(unproven)), "proofs": named if any(named) else ()}
            tables.append(table.model_copy(update=update))
        found: dict[str, object] = {
            "tables": tuple(tables),
            "repairs": repairs,
            "is_total_proven": self.is_total_proven,
        }
        if has_tree:
            found |= {"total": self.total, "tree": tuple(node for root in self.roots for node in self._nodes(root))}
        return self.figures.invoice.model_copy(update=found)

    def _amount(self, entry: Entry) -> Figure:
        return self.figures.of(entry, entry.amount)

    def _sum(self, terms: Sequence[Entry], whole: Figure, *, is_gross: bool = False) -> Check:
        amounts = [term.gross if is_gross and term.gross else term.value for term in terms]
        parts = [self.figures.of(term, amount) for term, amount in zip(terms, amounts, strict=True)]
        signs = [
            (term.sign or 1) * (-1 if amount * part.likeliest < 0 else 1)
            for term, amount, part in zip(terms, amounts, parts, strict=True)
        ]
        return Check.of_sum(parts, whole, signs)

    def _in_rows(self) -> Iterator[Check]:
        for entry in (branch.prints[0] for root in self.roots for branch in root.walk() if branch.prints):
            columns, amount = entry.columns, self._amount(entry)
            quantity = self.figures.at(entry, columns.quantity, is_quantity=True)
            price = self.figures.at(entry, columns.price)
            if quantity and price and entry.amount:
                exact = quantity.likeliest * price.likeliest
                # The factor is a discount, or a price for a hundred.
                is_scaled = entry.is_product and exact and abs(exact - amount.likeliest) >= self.unit
                yield Check(
                    Kind.PRODUCT, (quantity, price), amount, amount.likeliest / exact if is_scaled else Decimal(1)
                )
            if len(entry.parts) > 1 and columns.parts and not columns.has_rest:
                yield Check(
                    Kind.ACROSS,
                    tuple(self.figures.of(entry, part.amount) for part in entry.parts),
                    amount,
                    signs=tuple(1 for _ in entry.parts),
                )

    def _of_sections(self) -> Iterator[Check]:
        for branch in (branch for root in self.roots for branch in root.walk() if branch.children and branch.prints):
            # The print that is nearest to the rows is the one to be their sum.
            *others, nearest = branch.prints
            yield self._sum([term for child in branch.children for term in child.terms], self._amount(nearest))
            yield from (Check.of_sum([self._amount(nearest)], self._amount(other)) for other in others)

    def _of_the_foot(self) -> Iterator[Check]:
        """Each sum of all billed rows, as the sum before it and what stands between them."""
        terms = [term for root in self.roots for term in root.terms if not term.is_late]
        if not terms:
            return
        first = min(term.position for term in terms)
        taken = {entry for root in self.roots for branch in root.walk() for entry in branch.prints}
        above = self.roots[0].prints[-1:] if len(self.roots) == 1 and self.roots[0].children else []
        yield from (Check.of_sum([self._amount(entry)], self._amount(entry)) for entry in above)
        rest = [] if above else terms
        waiting: list[Entry] = []
        for entry in self.entries:
            is_sum = entry.covers.stop == entry.position and first in entry.covers and not entry.hint.is_of_a_page
            if not is_sum or entry in taken or not entry.amount:
                continue
            due = [term for term in rest if term.position in entry.covers]
            between = self.entries[above[0].position if above else entry.covers.start : entry.position]
            extras = [e for e in between if e.sign and e.role in _ADDED and e not in taken and not e.is_cover]
            figure = self.figures.of(entry, entry.printed_sum or entry.amount)
            extras = [*waiting, *extras]
            full, bare = self._sum([*above, *due, *extras], figure), self._sum([*above, *due], figure)
            check = next((c for c in (full, bare, self._sum(terms, figure, is_gross=True)) if c.holds()), full)
            waiting = extras if check is bare else []
            yield check
            above, rest = [] if entry.printed_sum else [entry], [term for term in rest if term not in due]
            if not rest and entry.amount == self.reading.total:
                return
        if rest or not any(entry.value == self.reading.total for entry in above):
            yield from self._closed_anywhere(terms, taken, is_needed=bool(rest))

    def _closed_anywhere(self, terms: list[Entry], taken: set[Entry], *, is_needed: bool) -> list[Check]:
        """The total may stand above the rows, beside other figures, or in the text."""
        added = [e for e in self.entries if e.role in (Role.TAX, Role.ROUNDING) and e.amount and not e.is_late]
        others = list(self.figures.outside(self.entries, taken))
        checks = []
        for extras, is_gross in (([], False), (added, False), ([], True)) if others else ():
            trial = self._sum([*terms, *extras], others[0], is_gross=is_gross)
            result = trial.result({})
            agreeing = (
                f for f in others if result and abs((f.value or 0) - result) < self.unit and f not in trial.parts
            )
            checks += [Check.of_sum(trial.parts, figure, trial.signs) for figure in islice(agreeing, 1)]
        if checks or not is_needed or self.reading.total is None:
            return checks
        totals = [figure for figure in others if figure.value == self.reading.total]
        return [self._sum([*terms, *([] if self.reading.includes_tax else added)], figure) for figure in totals[:1]]

    def _of_tax_and_copies(self) -> list[Check]:
        checks = []
        taxes = [entry for entry in self.entries if entry.role is Role.TAX and entry.amount and not entry.is_late]
        base = next((c.whole for c in self.closing if taxes and c.whole.key < taxes[0].key), None)
        if len(taxes) == 1 and base and base.likeliest:
            tax, stated = self._amount(taxes[0]), stated_rate(taxes[0])
            rates = [*filter(None, [stated]), *rates_in_force(self.figures.invoice)]
            shares = [tax_on(Decimal(1), rate, is_included=bool(self.reading.includes_tax)) for rate in rates]
            trials = [Check(Kind.TAX, (base,), tax, share) for share in shares]
            near = (
                c
                for c in trials
                if tax.is_recognised and abs(base.likeliest * c.rate - tax.likeliest) * 12 < abs(tax.likeliest)
            )
            checks += [check] if (check := next((c for c in trials if c.holds()), next(near, None))) else []
        if self.closing:
            last = self.closing[-1].whole
            used = {figure for check in self.checks for figure in check.figures}
            values = {last.value, self.closing[-1].result({})}
            above = (
                f
                for f in self.figures.outside(self.entries, set(self.leaves))
                if f not in used and (0, 0) <= f.key < last.key
            )
            checks += [Check.of_sum([last], figure) for figure in above if figure.value in values][:1]
        return checks

    def _doubtful(self, siblings: Sequence[Branch], is_top: bool = False) -> Iterator[Entry]:
        """While a sum fails, a lump sum may be a summary or a subtotal taken for an item.

        Its digits may be right, yet it would count twice. Only a place among priced rows speaks for it.
        """

        def is_priced(branch: Branch) -> bool:
            return bool(branch.entry and branch.entry.is_product and branch.entry.quantity not in (0, 1))

        is_detail = not is_top and any(map(is_priced, siblings))
        for branch in siblings:
            if branch.children:
                # Over a single row, an equal amount may be a second item as well as its parent.
                if sum(len(child.terms) for child in branch.children) == 1 and not is_priced(branch):
                    yield from branch.prints
                yield from self._doubtful(branch.children)
            elif not (is_detail or is_priced(branch)):
                yield branch.prints[0]

    def _proofs(self) -> dict[RowKey, str]:
        """The equations that hold for each proven amount, by its row."""
        holding: dict[Figure, dict[str, None]] = {}
        for check in sorted(self.checks, key=lambda check: list(Kind).index(check.kind)):
            if (check.is_evidence or check.kind is not Kind.PRODUCT) and check.holds():
                for figure in check.figures:
                    holding.setdefault(figure, {})[check.kind.value] = None
        amounts = {entry.key: self._amount(entry) for entry in self.entries if entry.amount}
        return {key: "; ".join(holding[figure]) for key, figure in amounts.items() if figure in self.proven}

    def _unit(self, entry: Entry) -> str:
        texts = self.figures.invoice.tables[entry.key.table_idx].rows[entry.key.row_idx]
        kinds, quantity = entry.columns.kinds, entry.columns.quantity
        if "unit" in kinds:
            return texts[kinds.index("unit")]
        return "" if quantity is None else split_unit(texts[quantity])[1]

    def _nodes(self, branch: Branch) -> Iterator[Node]:
        entry, name = branch.entry, branch.name
        children = tuple(node for child in branch.children for node in self._nodes(child))
        if children and (entry.covers and entry.covers.stop == entry.position if entry else not name):
            name = name_in_sum(name) if entry and entry.hint.names_a_sum else ""
            if len(name) < 2:
                yield from children
                return
        amounts = [self._amount(term) for term in branch.terms]
        # On a scan, only a printed sum that holds shows that no row under a heading was lost or misplaced.
        prints = {self._amount(each) for each in branch.prints}
        own = [c for c in self.checks if c.whole in prints and c.kind is not Kind.PRODUCT] if children else []
        is_summed = bool(prints) and all(check.holds() for check in own)
        is_delimited = is_summed or self.is_balanced or not any(figure.is_recognised for figure in amounts)
        is_proven = all(figure in self.proven or not figure.likeliest for figure in amounts)
        yield Node(
            name=name,
            quantity=entry.quantity if entry else None,
            unit=self._unit(entry) if entry else "",
            unit_price=entry.unit_price if entry else None,
            amount=sum((term.value for term in branch.terms), _ZERO),
            row=entry.key if entry else None,
            is_proven=is_delimited and is_proven and all(child.is_proven for child in children),
            children=children,
        )


def _repair_of(figure: Figure) -> Repair:
    unit = split_unit(figure.text)[1] if figure.is_quantity else ""
    text = f"{figure.value:,f} {unit if re.fullmatch(r'[^0-9.,]+[23]?', unit) else ''}".strip()
    return Repair(row=figure.key, column=figure.column, read=figure.text, repaired=text, reason=figure.reason)
