"""Columns that come to all the lines of an account."""

import random
from dataclasses import replace
from decimal import Decimal

import pytest

from rowledger.labelling import label_tenant
from rowledger.matching.figures import Figures
from rowledger.matching.sharing.column_totals import column_totals
from rowledger.tables.rows import Part
from tests.labelling.books import document, line

SITES = {"北町": "一課", "港南": "一課", "中央": "二課", "西浜": "二課", "東山": "三課", "川端": "三課"}


def hire(seed, *, off=0, taxed=False, slip=0, sites=SITES, count=30):
    """Rent and cover, each booked by the site's department. Also gives the rows of each line."""
    rng = random.Random(seed)
    billed = [
        (rng.choice(list(sites)), rng.randrange(9_000, 90_000), rng.randrange(300, 9_000) * (at % 3 > 0))
        for at in range(count)
    ]
    whole = sum(rent + cover for _, rent, cover in billed)
    factor = Decimal(whole - off) / whole * Decimal("1.1" if taxed else 1)
    lines, truth = [], []
    for column, account in ((1, "賃借料"), (2, "保険料")):
        for name in dict.fromkeys(sites.values()):
            if own := [at for at, row in enumerate(billed) if sites[row[0]] == name and row[column]]:
                lines.append(line(round(sum(billed[at][column] for at in own) * factor) + slip * column, name, account))
                truth.append(own + [count] * bool(off))
    net = whole - off
    cells = [(site, rent, cover or "", rent + cover) for site, rent, cover in billed]
    cells += [("協力値引", "", "", -off)] * bool(off)
    cells += [("小計", "", "", net), ("消費税 10%", "", "", net // 10), ("合計", "", "", net + net // 10)]
    return document(cells, lines, header=("現場", "賃貸料", "補償料", "金額"), key=f"h{seed}"), truth


def guessed(*cases):
    results = label_tenant([made for made, _ in cases]).labelled
    return [[sorted(link.row_idx for link in each.all_links) for each in result.lines] for result in results]


@pytest.mark.parametrize(("off", "taxed"), [(0, False), (0, True), (5_872, False), (5_872, True)])
def test_a_column_comes_to_an_account_with_tax_or_less_a_discount_on_the_whole(off, taxed):
    totals = column_totals(Figures(hire(1, off=off, taxed=taxed)[0]))
    assert [(each.columns, each.lines) for each in totals.booked] == [(("補償料",), (3, 4, 5))]
    assert (totals.main, totals.charges) == ("賃貸料", (30,) * bool(off))


def test_a_column_that_misses_its_account_shows_nothing():
    assert not column_totals(Figures(hire(1, slip=50)[0])).booked


def test_columns_and_a_discount_are_shared_out_together():
    case = hire(2, off=5_872)
    assert guessed(case) == [case[1]]


def test_the_totals_of_several_months_are_read_on_either_side_of_a_reorganisation():
    before = {f"現場{chr(0x30A2 + at)}": f"{at % 3}課" for at in range(36)}
    after = {site: name.replace("0", "新") for site, name in before.items()}
    cases = [hire(seed, sites=before if seed < 4 else after, count=60) for seed in range(8)]
    assert guessed(*cases) == [truth for _, truth in cases]


def test_columns_of_one_name_show_nothing():
    made = hire(1)[0]
    rows = (replace(row, parts=tuple(Part("金額", each.amount) for each in row.parts)) for row in made.reading.rows)
    assert not column_totals(Figures(replace(made, reading=replace(made.reading, rows=tuple(rows))))).booked
