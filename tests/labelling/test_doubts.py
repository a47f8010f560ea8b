"""What must never be accepted, and what is said of a search that did not finish."""

import random
import subprocess
import sys
from dataclasses import replace
from decimal import Decimal

import pulp
import pytest

from rowledger.core.mentions import Mentions
from rowledger.core.records import RowKey, Table
from rowledger.evaluation.estimate import estimate, tally
from rowledger.history.echoes import recurring, without_echoes
from rowledger.history.samples import Sample
from rowledger.matching import packing, search
from rowledger.matching.figures import billed_items
from rowledger.matching.packing import Choice, best_packing
from rowledger.matching.verifier import verify
from rowledger.results import Labelled
from rowledger.tables.rows import Reading, Role
from tests.labelling.books import document, labelled, line, rows

TRIANGLE = [Choice(0, 0b011, 2.0), Choice(1, 0b110, 2.0), Choice(2, 0b101, 2.1)]
"""Its relaxation takes half of each."""


def taxed(amounts, lines, **fields):
    net = sum(amounts)
    return document([*amounts, ("小計", net), ("消費税 10%", net // 10), ("合計", net + net // 10)], lines, **fields)


def test_a_remainder_must_be_one_that_the_other_rows_can_leave():
    made = taxed([3000, 4001, 4003], [3300, 4401, 4403])
    assert verify(made, 1, [RowKey(0, 1)]).tax_rule == "add_tax/rate/down"
    assert verify(made, 1, [RowKey(0, 2)]) is None


def test_a_remainder_is_accepted_only_where_the_other_lines_are_explained():
    amounts = [1237, 2459, 3677, 5899, 7019]
    booked = [1360, 2704, 4044, 6488, 7724]
    assert [each.status for each in labelled(taxed(amounts, booked))] == ["accepted"] * 5
    # The two smallest rows cannot make these lines, so nothing shows what remainder they leave.
    last = labelled(taxed(amounts, [line(5001, account="雑費"), line(-937, account="会議費"), *booked[2:]]))[-1]
    assert (last.status, last.tax_rule.partition("+")[2]) == ("ambiguous", "remainder")


def test_one_equal_price_among_another_bills_lines_is_not_accepted():
    made = document([1390, 48213, 7731, ("合計", 57334)], [1390, line(30917, "営業部"), line(2219, "総務部")])
    assert [rows(each, "accepted") for each in labelled(made)] == [[], [], []]


def accepted(results):
    return [[link.row_idx for link in each.all_links if link.status == "accepted"] for each in results]


def test_another_months_lines_are_doubted_even_if_their_total_is_near():
    made = document(
        [139_000, 48_213, 7_731, ("合計", 194_944)], [139_000, line(46_917, "営業部"), line(8_219, "総務部")]
    )
    assert accepted(labelled(made)) == [[], [], []]


def test_a_line_that_is_one_unit_off_is_not_closed_by_a_lucky_spread():
    cells = ["183.33", "91.67", "275.00", ("Subtotal", "550.00"), ("VAT 20%", "110.00"), ("Total", "660.00")]
    made = document(cells, [line("440.00", account="A"), line("220.01", account="B")], currency="GBP")
    assert accepted(labelled(made)) == [[1, 2], []]


def test_a_line_that_is_one_unit_off_is_not_drawn_into_a_key():
    parts = [line(amount, name) for amount, name in ((43_200, "A"), (24_000, "B"), (19_200, "C"), (9_600, "D"))]
    results = labelled(document([128_000, 96_000, ("合計", 224_000)], [line(127_999, "E"), *parts]))
    assert not any(0 in each for each in accepted(results)[1:])


def test_equal_rows_that_one_line_could_collect_from_stay_ambiguous():
    cells = [
        ("山田", 75_600),
        ("山田", 75_600),
        ("山田", 126_000),
        ("佐藤", 78_000),
        ("佐藤", 195_013),
        ("合計", 550_213),
    ]
    lines = [line(252_000, "山田"), line(234_013, "佐藤"), line(64_200, "工場")]
    collector = labelled(document(cells, lines))[2]
    assert (len(collector.portions), accepted([collector])) == (2, [[3]])


def test_a_sum_that_stands_in_for_lost_rows_is_not_accepted():
    def bill(number, is_whole):
        fees = [("Drafting", 701 + number), ("Meeting", 433)] * is_whole
        cells = [("Filing", 211), ("Copies", 97), ("Outlays", 308), *fees, ("Fees", 1134 + number)]
        lines = [line(308, "A"), line(1134 + number, "B")]
        return document([*cells, ("Total", 1442 + number)], lines, key=f"m{number}", currency="USD", vendor="Law")

    assert accepted(labelled(bill(0, False))) == [[0, 1], [3]]
    assert accepted(labelled(bill(0, False), *(bill(number, True) for number in (1, 2, 3)))) == [[0, 1], []]


def test_a_line_that_equals_a_printed_subtotal_is_not_called_unprinted():
    cells = [("Filing", 211), ("Copies", 97), ("Matter A total", 308), ("Matter B total", 1134), ("Total", 1442)]
    assert labelled(document(cells, [line(308, "A"), line(1134, "B")], currency="USD"))[1].status != "accepted"


def test_a_tax_line_that_is_rounded_otherwise_is_not_called_unprinted():
    cells = ["183.33", "366.67", ("Subtotal", "550.00"), ("VAT 20%", "110.00"), ("Total", "660.00")]
    lines = ["183.33", "366.67", line("110.01", account="VAT"), line("-0.01", account="Rounding")]
    assert labelled(document(cells, lines, currency="GBP"))[2].tax_rule != "unprinted"


@pytest.mark.parametrize(
    ("prices", "booked", "memo"),
    [(["855.00"], [126_907], "海外送金手数料"), (["855.00", "1,140.00", "149.00"], [126_907, 169_210, 22_116], "")],
)
def test_a_fee_beside_a_foreign_bill_is_kept_out_of_the_rate(prices, booked, memo):
    lines = [*(line(amount, currency="JPY") for amount in booked), line(4000, "", "雑費", currency="JPY", memo=memo)]
    *items, fee = labelled(document(prices, lines, currency="USD"))
    assert [rows(each) for each in items] == [[idx] for idx in range(len(prices))]
    assert fee.tax_rule == "unprinted"


def test_a_memo_that_cites_a_job_number_tells_equal_rows_apart():
    jobs = ["CAL108", "HER101", "CAL108", "VAN115", "HER101", "VAN115", "CAL108"]
    lines = [line(700 * jobs.count(job), memo=f"{job} searches") for job in ("VAN115", "CAL108", "HER101")]
    made = document([(f"Copy {job}", 700) for job in jobs], lines)
    assert accepted(labelled(made)) == [[3, 5], [0, 2, 6], [1, 4]]


def test_rows_that_cancel_out_are_not_accepted_for_the_sum_alone():
    made = document([4813, 900, -900, 7321], [line(4813, "営業部"), line(7321, "総務部")])
    assert [rows(each, "accepted") for each in labelled(made)] == [[0], [3]]


def test_lines_of_consecutive_rows_are_found_in_any_order():
    amounts = random.Random(1).sample(range(10_000, 90_000), 100)
    runs = [range(start, start + 20) for start in (40, 0, 80, 20, 60)]
    made = document(amounts, [line(sum(amounts[row] for row in run), account=f"A{run[0]}") for run in runs])
    assert [[key.row_idx for key in each.answer] for each in labelled(made)] == [list(run) for run in runs]


@pytest.mark.parametrize(("count", "reason"), [(6, "no_match"), (60, "work_limit")])
def test_no_match_is_said_only_of_a_complete_search(count, reason):
    amounts = [2 * each for each in random.Random(2).sample(range(5_000, 45_000), count)]
    odd = sum(amounts) // 4 * 2 + 1
    assert labelled(document(amounts, [odd], currency="USD"))[0].reason == reason


def test_the_model_is_solved_after_a_users_own_solve_with_other_threads():
    script = """
import highspy
from rowledger.matching import packing
from rowledger.matching.packing import Choice, best_packing
packing._SHORT_SEARCH = 0
own = highspy.Highs()
own.silent()
own.setOptionValue("threads", 3)
own.maximize(own.addVariable(ub=1))
print(*best_packing([Choice(0, 3, 3.0), Choice(1, 1, 2.0), Choice(2, 2, 2.0)], float("inf")))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "[1, 2] False"


def test_a_solver_that_meets_its_limit_of_nodes_says_so(monkeypatch):
    monkeypatch.setattr(packing, "_SHORT_SEARCH", 0)
    assert best_packing(TRIANGLE, float("inf")) == ([2], False)
    solve = pulp.HiGHS.findSolutionValues

    def without_a_name_for_it(self, model):
        if self.mip:
            raise KeyError("kSolutionLimit")
        return solve(self, model)

    monkeypatch.setattr(pulp.HiGHS, "findSolutionValues", without_a_name_for_it)
    assert best_packing(TRIANGLE, float("inf")) == ([2], True)


@pytest.mark.parametrize("seed", range(6))
def test_a_packing_reaches_the_solver_as_pulp_would_hand_it_over(monkeypatch, seed):
    chance = random.Random(seed)
    masks = [1 << chance.randrange(12) | 1 << chance.randrange(12) for _ in range(20 * seed + 1)]
    choices = [Choice(chance.randrange(8), mask, chance.uniform(1, 9)) for mask in masks]
    monkeypatch.setattr(packing, "_SHORT_SEARCH", 0)
    found = best_packing(choices, float("inf"))
    monkeypatch.setattr(packing, "_Highs", pulp.HiGHS)
    assert found == best_packing(choices, float("inf"))


@pytest.mark.parametrize("seed", range(6))
def test_searches_that_are_skipped_would_have_found_nothing_new(monkeypatch, seed):
    chance = random.Random(seed)
    amounts = [chance.randrange(100, 160) for _ in range(9)]
    made = taxed(amounts, [sum(amounts[start::3]) * 11 // 10 for start in range(3)])
    found = labelled(made)
    monkeypatch.setattr(search, "_FEW_BLOCKS", 0)
    assert found == labelled(made)


def test_a_greedy_answer_is_never_accepted(monkeypatch):
    made = document([1203, 3417], [1203, 3417])
    solve = packing.best_packing
    monkeypatch.setattr("rowledger.matching.optimum.best_packing", lambda *given: (solve(*given).taken, True))
    assert {(each.status, each.reason) for each in labelled(made)} == {("ambiguous", "work_limit")}


def test_equal_rows_that_are_billed_every_month_teach_only_where_a_reviewer_placed_them():
    phones = [("090-1111", 4990), ("090-2222", 4990), ("090-3333", 2170), ("090-4444", 3350)]
    lines = [line(7160, "営業部"), line(8340, "総務部")]
    months = [document(phones, lines, key=f"m{number}", vendor="電話") for number in range(4)]
    told = {"m0": {0: [RowKey(0, 0), RowKey(0, 2)], 1: [RowKey(0, 1), RowKey(0, 3)]}}
    assert accepted(labelled(*reversed(months), decided=told)) == [[0, 2], [1, 3]]
    guessed = Sample("電話", 4, [0, 1], {row: (row % 2, 0.95) for row in range(4)}, frozenset({0, 1}))
    billed = recurring([billed_items(each.reading) for each in months], ["電話"] * 4)
    assert set(without_echoes(guessed, billed[0]).taught) == {2, 3}


def test_equal_rows_that_could_go_whole_are_not_accepted_as_shared():
    cells = [("Reto", "49.90"), ("Roaming", "3.10"), ("Maëlle", "49.90"), ("Silvan", "49.90"), ("Loïc", "29.90")]
    lines = [line(amount, name) for amount, name in (("162.80", "Lausanne"), ("136.00", "Bern"), ("132.90", "Biel"))]
    made = document([*cells, ("Internet", "249.00"), ("Total", "431.70")], lines, currency="CHF")
    assert {row for each in accepted(labelled(made)) for row in each}.isdisjoint({0, 2, 3})


def test_of_two_equal_rows_the_charge_is_the_one_that_is_spread():
    cells = [4356, 5445, 1320, 2640, ("商品合計", 13761), ("送料", 1320), ("合計", 15081)]
    results = labelled(document(cells, [line(13635, account="包装費"), line(1446, account="事務用品費")]))
    assert [[link.row_idx for link in each.all_links] for each in results] == [[0, 1, 3, 5], [2, 5]]


def test_a_tax_line_that_the_bookkeeper_rounded_up_takes_the_tax_row():
    cells = [23_187, 10_000, ("小計", 33_187), ("消費税 10%", 3318), ("合計", 36_505)]
    taken = labelled(document(cells, [23_187, 10_000, line(3319, account="仮払消費税")]))[-1]
    assert (rows(taken, "accepted"), taken.tax_rule) == ([3], "as_printed/rate/half_up")


def test_a_tax_line_takes_what_the_rounded_lines_leave_and_no_more():
    cells = [25_507, 11_007, 7707, ("合計", 44_221), ("内消費税 10%", 4020)]
    taken, other = (
        labelled(document(cells, [23_188, 10_006, 7006, line(tax, account="仮払消費税")]))[-1] for tax in (4021, 4022)
    )
    assert rows(taken, "accepted") == [4]
    assert not other.links


@pytest.mark.parametrize(
    "header", [("品目", "単価", "本店", "駅前店", "金額"), ("品目", "料率表", "本店", "駅前店", "枚数計", "金額")]
)
def test_quantities_by_shop_share_a_row_at_its_price(header):
    counted = [("おしぼり", 12, 3700, 3100), ("前掛", 90, 57, 51), ("マット", 950, 4, 3)]
    cells = [(*row, *[sum(row[2:])] * ("枚数計" in header), row[1] * sum(row[2:])) for row in counted]
    lines = [line(53_330, "本店"), line(44_640, "駅前店")]
    results = labelled(document(cells, lines, header=header))
    assert [[share.share for share in each.shares] for each in results] == [[44_400, 5130, 3800], [37_200, 4590, 2850]]


def test_the_letters_of_a_code_sort_rows_that_bear_freight():
    rng = random.Random(3)
    goods = [(f"{rng.choice(['AC', 'LN', 'MN'])}-{5000 + idx}", rng.randrange(100, 900) * 100) for idx in range(45)]
    sums = [sum(amount for code, amount in goods if code.startswith(each)) for each in ("AC", "LN", "MN")]
    booked = [line(own + round(24_700 * own / sum(sums)), account=name) for own, name in zip(sums, "ABC", strict=True)]
    results = labelled(document([*goods, ("運賃", 24_700)], booked))
    assert [{goods[row][0][:2] for row in rows(each, "accepted")} for each in results] == [{"AC"}, {"LN"}, {"MN"}]


def test_sums_between_the_items_tell_equal_rows_apart():
    cells = [1745, ("検針", 750), ("小計", 2495), 36_773, ("検針", 750), ("小計", 37_523), ("合計", 40_018)]
    results = labelled(document(cells, [line(37_523, "A"), line(2495, "B")]))
    assert [[link.row_idx for link in each.links if link.confidence > 0.7] for each in results] == [[3, 4], [0, 1]]


def test_equal_parts_of_one_row_are_no_rivals():
    cells = [("賃料", 540_000, 486_000, 1_026_000), ("販促費", 30_000, 30_000, 60_000), ("光熱費", 6624, 6968, 13_592)]
    booked = [line(row[shop], f"第{shop}", row[0]) for shop in (1, 2) for row in cells]
    results = labelled(document(cells, booked, header=("費目", "柏", "浦和", "合計")))
    assert accepted(results) == [[0], [1], [2]] * 2


def test_columns_that_are_named_after_departments_are_tried_apart():
    cells = [("Rooms", 42_856, 18_040), ("Meals", 21_715, 15_949), ("Packs", 1376, 1746), ("Laundry", 370, 95)]
    booked = [
        line(sum(cells[row][site] for row in own), name, account)
        for account, own in (("Camp", (0, 3)), ("Messing", (1, 2)))
        for site, name in ((1, "Garrow"), (2, "Yellabin"))
    ]
    made = document([(*row, sum(row[1:])) for row in cells], booked, header=("Item", "Garrow", "Yellabin", "Amount"))
    assert accepted(labelled(made)) == [[0, 3], [0, 3], [1, 2], [1, 2]]


def test_a_sum_for_a_person_who_is_billed_once_does_not_stand_in_for_lost_rows():
    def bill(name, is_whole):
        hours = [("通常", 70_100), ("残業", 4330)] * is_whole
        cells = [("通常", 21_100), ("残業", 970), ("佐藤 個人計", 22_070), *hours, (f"{name} 個人計", 74_430)]
        return document([*cells, ("合計", 96_500)], [line(22_070, "A"), line(74_430, "B")], key=name, vendor="派遣")

    assert accepted(labelled(bill("樫久保", False), bill("山田", True), bill("鈴木", True)))[1] == []


def test_a_code_that_names_no_rate_has_that_of_the_rows_which_its_lines_come_to():
    goods = [("米", 4000, "8%"), ("酒", 2500, "10%"), ("茶", 1500, "8%"), ("皿", 4000, "10%"), ("箸", 700, "10%")]
    lines = [line(4000, "A", tax_code="02"), line(1500, "B", tax_code="02"), line(4000, "C", tax_code="01")]
    made = document(goods, [*lines, line(3200, "D", tax_code="01")], header=("品名", "金額", "税率"))
    assert [rows(each, "accepted") for each in labelled(made)] == [[0], [2], [3], [1, 4]]


def test_the_rows_of_a_shop_that_come_to_nothing_are_not_accepted_in_the_line_of_another():
    kegs = [("北", 2000), ("北", -3000), ("北", 4000), ("北", -1300)]
    kegs += [("南", amount) for amount in (2100, -3100, 3300, -4300, 4700, -1700, 1900, -2900, 5300, -5300, 700, -700)]
    made = document(
        [("樽保証金" if amount > 0 else "空樽回収", shop, amount) for shop, amount in kegs]
        + [("ビール", "北", 20_911), ("ビール", "南", 31_357)],
        [line(1700, "北店", "保証金"), line(20_911, "北店", "仕入高"), line(31_357, "南店", "仕入高")],
        header=("品名", "店", "金額"),
    )
    assert set(rows(labelled(made)[0], "accepted")) <= {0, 1, 2, 3}


def test_a_tax_that_is_printed_twice_is_accepted_but_not_called_certain():
    foot = [("小計", 7000), ("消費税 10%", 700), ("合計", 7700), ("(うち消費税)", 700)]
    *_, tax = labelled(document([3000, 4000, *foot], [3000, 4000, line(700, account="仮払消費税")]))
    assert [(link.status, link.confidence) for link in tax.links] == [("accepted", 0.97)]


def test_shares_are_doubted_where_a_note_prints_the_amount_of_one():
    """The list may have been misread, and then the row that seems shared is only its sum."""
    lines = [line(42_000, "営業部"), line(98_000, "開発部")]
    assert accepted(labelled(document([("一式", 140_000)], lines))) == [[0], [0]]
    noted = document([("一式", 140_000, ""), ("印紙代", "", "(42,000円 立替)")], lines, header=("品名", "金額", "備考"))
    assert accepted(labelled(noted)) == [[], []]


def test_a_new_spread_is_doubted_where_a_key_takes_what_it_leaves():
    """In truth the first and the last row are halved, each between two other lines."""
    made = document(
        [("広告A", 123_000), ("広告B", 380_000), ("広告C", 42_000), ("広告D", 165_000), ("合計", 710_000)],
        [line(483_500, "営業部"), line(144_000, "開発部"), line(82_500, "総務部")],
    )
    truth = [{0, 1, 2}, {0, 3}, {3}]
    assert all(set(found) <= own for found, own in zip(accepted(labelled(made)), truth, strict=True))


def test_a_remainder_that_nothing_bears_out_is_not_called_likely():
    booked = [line(5001, account="雑費"), line(-937, account="会議費"), 4044, 6488, 7724]
    last = labelled(taxed([1237, 2459, 3677, 5899, 7019], booked))[-1]
    assert [link.confidence <= 0.9 for link in last.links] == [True]


def test_a_long_line_is_less_sure_where_the_rest_of_its_invoice_is_in_doubt():
    def least(*others):
        own = [("保守", "東京", amount) for amount in (10_311, 20_717, 41_903, 83_129)]
        rest = [("備品", "", amount) for amount in others]
        lines = [line(156_060, "東京"), *(line(amount, name) for amount, name in zip(others, "甲乙丙丁", strict=True))]
        made = document(own + rest, lines[::-1], header=("品名", "拠点", "金額"))
        return min(link.confidence for link in labelled(made)[-1].links)

    assert 0.95 < least(700, 700, 900, 900) < 0.99 < least(701, 802, 904, 1_008)


def test_two_equal_taxes_at_each_of_two_rates_go_by_their_names():
    foot = [("CGST 9%", "90.00"), ("SGST 9%", "90.00"), ("CGST 2.5%", "50.00"), ("SGST 2.5%", "50.00")]
    made = document(
        [("Hotel", "1,000.00"), ("Air fare", "2,000.00"), ("Subtotal", "3,000.00"), *foot, ("Total", "3,280.00")],
        [line("3000.00"), line("140.00", account="Input SGST"), line("140.00", account="Input CGST")],
        header=("Item", "Amount"),
        currency="INR",
    )
    assert accepted(labelled(made))[1:] == [[4, 6], [3, 5]]


def test_a_row_that_is_printed_twice_and_billed_once_is_not_called_certain():
    made = document([("封筒", 6_000), ("ポスター", 76_000), ("ポスター", 76_000), ("合計", 82_000)], [6_000, 76_000])
    assert [link.confidence <= 0.97 for each in labelled(made) for link in each.links] == [False, True]


def test_a_total_that_is_left_as_the_only_item_is_not_accepted():
    alone = [labelled(document([(text, 57_608)], [57_608]))[0].status for text in ("Cargo cover", "Total premium")]
    assert alone == ["accepted", "ambiguous"]


@pytest.mark.parametrize(("name", "status"), [("Amount", "accepted"), ("Amount due", "ambiguous")])
def test_a_form_with_the_amount_due_is_not_accepted_in_place_of_lost_rows(name, status):
    made = document([("INV-7731", "Prompt", "1,172.07")], ["1172.07"], header=("No.", "Terms", name), currency="USD")
    emptied = made.invoice.model_copy(update={"tables": (*made.invoice.tables, Table(rows=()))})
    assert labelled(replace(made, invoice=emptied))[0].status == status


def test_an_account_for_input_tax_does_not_take_the_withholding():
    cells = [("Services", "2,665.00"), ("Subtotal", "2,665.00"), ("Less withholding tax 15%", "-399.75")]
    made = document(cells, [line("2665.00"), line("399.75", account="GST Receivable")], currency="NZD")
    assert accepted(labelled(made))[1] == []


def test_lines_that_leave_rows_out_are_doubted_where_the_vendor_is_otherwise_booked_in_full():
    def lease(key, count):
        cars = [35_769, 35_344, 37_911, 41_250, 29_807]
        return document([*cars, ("合計", sum(cars))], cars[:count], key=key)

    assert accepted(labelled(lease("a", 4))) == [[0], [1], [2], [3]]
    assert accepted(labelled(lease("a", 4), *(lease(key, 5) for key in "bcd"))) == [[]] * 4


def test_a_key_is_doubted_where_the_lines_miss_the_rows():
    lines = [line(4_200, "営業部"), line(2_800, "開発部")]
    assert accepted(labelled(document([("保守", 7_000)], lines))) == [[0], [0]]
    assert accepted(labelled(document([("保守", 7_000), ("部品", 2_113)], lines))) == [[], []]


def test_a_key_in_another_currency_is_accepted_once_the_vendor_has_shown_one():
    def bill(key, seats, rate):
        lines = [line(seats * rate * part // 10, name, currency="JPY") for name, part in (("営業部", 7), ("開発部", 3))]
        return document([("Seats", f"{seats}.00")], lines, key=key, currency="USD", vendor=key[0])

    months = [("a1", 1_310, 150), ("a2", 1_420, 151), ("a3", 1_270, 149)]
    others = [
        document([("Ads", "500.00")], [line(75_000 + n, currency="JPY")], key=f"b{n}", currency="USD") for n in (0, 50)
    ]
    assert accepted(labelled(bill(*months[0]), *others)) == [[], []]
    assert accepted(labelled(*(bill(*each) for each in months), *others)) == [[0], [0]]


def test_a_cover_gets_no_link_where_the_list_behind_it_was_not_read():
    made = document([("本店", 12_780), *(1_000 + 10 * at for at in range(12))], [12_780])
    cover, *listed = (replace(row, role=Role.ITEM) for row in made.reading.rows)
    misread = replace(made, reading=Reading((cover, *(replace(row, role=Role.OTHER, amount=None) for row in listed))))
    [result] = results = labelled(misread)
    assert (result.answer, result.links) == ((RowKey(0, 0),), ())
    [found] = estimate([tally(misread, Labelled(tenant_id="t", document_id="a", lines=results), Mentions([]))])
    assert (found.expected, max(found.losses, key=lambda each: each.lost).cause) == (12, "no_rows")


def test_lines_that_come_to_another_invoice_of_the_vendor_are_doubted():
    def bill(key, extra):
        return taxed([35_000, *extra], [38_500], key=key)

    assert accepted(labelled(bill("a", [4_000]), bill("b", [2_000]))) == [[0]]
    assert accepted(labelled(bill("a", [4_000]), bill("b", []))) == [[]]


@pytest.mark.parametrize(("others", "sure"), [((193_402, 196_118, 194_777), []), ((195_000,) * 3, [0])])
def test_equal_foreign_vouchers_are_doubted_unless_the_rate_is_fixed(others, sure):
    def bill(key, yen):
        lines = [line(yen * 10 // 13, "甲", currency="JPY"), line(yen - yen * 10 // 13, "乙", currency="JPY")]
        return document([("Seats", "1000.00"), ("Storage", "300.00")], lines, key=key, currency="USD")

    bills = [bill(key, yen) for key, yen in zip("abcde", (195_000, 195_000, *others), strict=True)]
    assert accepted(labelled(*bills))[0] == sure


def test_a_row_that_equals_the_lost_one_is_not_accepted():
    cells = [
        ("封筒", 10_260),
        ("封筒 名刺", 4_310),
        ("伝票", 7_150),
        ("小計", 31_980),
        ("消費税 10%", 3_198),
        ("合計", 35_178),
    ]
    assert accepted(labelled(document(cells, [line(14_570, "封筒"), line(17_410, "乙")]))) == [[1], []]


def test_a_total_that_is_left_beside_a_payment_is_not_accepted():
    def status(text):
        return labelled(document([(text, 70_000), ("内金", -50_000)], [70_000, -50_000]))[0].status

    assert [status("会場設営"), status("会場値引後計")] == ["accepted", "ambiguous"]


def test_a_tax_on_one_column_is_not_accepted_as_an_item():
    def statuses(text):
        cells = [
            ("Boiler", "250.00", "101.95", "351.95"),
            ("Pump", "410.00", "77.10", "487.10"),
            (text, "", "", "12.53"),
        ]
        lines = [line("660.00", account="Labor"), line("191.58", account="Parts")]
        made = document(cells, lines, header=("Work", "Labor", "Parts", "Line total"), currency="USD")
        return [link.status for link in labelled(made)[1].links]

    assert (statuses("Gaskets"), statuses("Tax on parts")) == (["accepted"], ["ambiguous"])


def test_a_share_of_tax_that_another_row_prints_by_itself_is_not_accepted():
    made = document(
        [("Audit", 19_500), ("SGST", 1_755), ("Total tax", 3_510)],
        [19_500, *(line(1_755, account=f"Input {name}") for name in ("CGST", "SGST"))],
    )
    item, own, both = made.reading.rows

    def statuses(role):
        rows = replace(item, role=Role.ITEM), replace(own, role=role), replace(both, role=Role.TAX)
        return [each.status for each in labelled(replace(made, reading=Reading(rows, Decimal(23_010))))[1:]]

    assert (statuses(Role.OTHER), statuses(Role.SUMMARY)) == (["accepted"] * 2, ["ambiguous"] * 2)


def test_an_item_that_is_called_like_the_other_sections_sums_is_not_accepted():
    made = document([("Survey", 4_100), ("Plans", 2_700), ("Site total", 6_800), ("Site total", 1_900)], [6_800, 1_900])
    roles = Role.ITEM, Role.ITEM, Role.SUBTOTAL, Role.ITEM
    read = tuple(replace(row, role=role) for row, role in zip(made.reading.rows, roles, strict=True))
    assert accepted(labelled(replace(made, reading=Reading(read)))) == [[0, 1], []]


def test_a_spread_and_a_key_that_meet_a_standing_bill_by_chance_are_not_accepted_for_repeating():
    """In truth the first two rows are shared 35/25/15/10/15, and the third goes whole."""
    lines = [line(amount, f"第{at}課") for at, amount in enumerate((168_850, 85_250, 51_150, 34_100, 51_150))]
    rent = [("事務所賃料", 286_000), ("共益費", 24_000), ("資材置場", 45_000)]
    foot = [("小計", 355_000), ("消費税 10%", 35_500), ("合計", 390_500)]
    results = labelled(*(document(rent + foot, lines, key=key) for key in "abcdef"))
    assert not any(2 in each for each in accepted(results)[1:])


def test_a_line_that_could_have_been_lost_whole_is_not_accepted_for_a_sum():
    def first(lost):
        net = 4_310 + 2_980 + 27_150 + lost
        cells = [
            ("封筒", 4_310),
            ("名刺", 2_980),
            ("伝票", 27_150),
            ("小計", net),
            ("消費税 10%", net // 10),
            ("合計", net + net // 10),
        ]
        return accepted(labelled(document(cells, [line(7_290, "甲"), line(27_150 + lost, "乙")])))[0]

    assert (first(1_730), first(9_730)) == ([0, 1], [])


def test_an_advance_of_a_round_percentage_does_not_bear_out_a_rate():
    def sure(advance):
        lines = [
            line(611_276, currency="JPY"),
            line(round(-advance * 611_276 / 4_500), account="前渡金", currency="JPY"),
        ]
        return accepted(
            labelled(document([("Bulbs", "4500.00"), ("Advance", f"-{advance}.00")], lines, currency="EUR"))
        )

    assert (sure(1_237), sure(1_350)) == ([[0], [1]], [[], []])
