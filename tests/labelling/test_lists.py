"""What the company's lists say, and how the books overrule them."""

from dataclasses import replace
from datetime import date
from decimal import Decimal

import pytest

from rowledger.core.records import CompanyList, Invoice, JournalLine, Table
from rowledger.documents import Document
from rowledger.history.listed import Listed
from rowledger.history.lists import Directory
from rowledger.history.samples import Sample
from rowledger.labelling import label_tenant
from rowledger.matching.model import TUNED
from rowledger.results import Status
from rowledger.tables.rows import Reading, Role, Row
from tests.labelling.books import document, labelled, line


def listed(name, text, **settings):
    header, *records = (tuple(line.split("|")) for line in text.splitlines())
    numbers = tuple(range(2, len(records) + 2))
    return CompanyList(source_file=name, header=header, records=tuple(records), line_numbers=numbers, **settings)


def row(text, idx=0, amount=1):
    return Row(0, idx, Role.ITEM, text, Decimal(amount), fields=(("Text", text),))


STAFF = listed(
    "staff.csv",
    "No|Name|Unit|Since\nE1|Vidal, Marta|20|2021-01-01\nE1|Vidal, Marta|30|2025-07-01\n"
    "E2|Omar Reyes|30|2019-03-01\nE3|山口 花|20|2020-04-01\nE4|Ivo Brandt|90|2018-01-01",
)
PHONES = listed("phones.csv", "Number|User|Model\n+34 612 334 455|Omar Reyes|X\n0612-998-877|山口 花|X")
UNITS = listed("units.csv", "Unit|Parent\n第一課|Sales\n受付|第一課")


@pytest.mark.parametrize(
    ("text", "day", "labels"),
    [
        pytest.param("Taxi REYES/OMAR", None, {"30 Service"}, id="surname first"),
        pytest.param("Line 612334455", None, {"30 Service"}, id="a phone leads to its user's unit"),
        pytest.param("山口花様 宿泊", None, {"20 Sales"}, id="no spaces"),
        pytest.param("M. Vidal", date(2025, 3, 1), {"20 Sales"}, id="an initial, before a move"),
        pytest.param("Marta Vidal", date(2025, 9, 1), {"30 Service"}, id="after the move"),
        pytest.param("受付 花代", None, {"20 Sales"}, id="a unit belongs to its grandparent"),
        pytest.param("Ivo Brandt", None, set(), id="a unit that the books do not have"),
        pytest.param("Model X", None, set(), id="a column that tells no records apart"),
    ],
)
def test_a_row_gets_the_department_of_the_record_that_it_names(text, day, labels):
    directory = Directory([PHONES, UNITS, STAFF], ["20 Sales", "30 Service", ""], "department")
    assert {entry.label for key in directory.keys_of(row(text)) for entry in key.on(day)} == labels


def test_a_setting_says_which_of_two_columns_is_the_department():
    cars = "Plate|Home|Charged to\nAB-101|North|South\nAB-202|South|North"
    directory = Directory([listed("cars.csv", cars, department_column="Charged to")], ["North", "South"], "department")
    assert [entry.label for key in directory.keys_of(row("Fuel AB 101")) for entry in key.entries] == ["South"]


PEOPLE = ["Ames", "Boyd", "Cole", "Dunn", "Eads", "Finn"]
ROSTER = listed("roster.csv", "Name|Team\n" + "\n".join(f"{name}|{'XY'[idx % 2]}" for idx, name in enumerate(PEOPLE)))


def month(number, amounts, teams):
    name = f"m{number:02}"
    rows = tuple(row(person, idx, amount) for idx, (person, amount) in enumerate(zip(PEOPLE, amounts, strict=True)))
    lines = tuple(
        JournalLine(
            document_id=name,
            journal_idx=idx,
            account_item_name="Phones",
            section_name=team,
            amount=sum(amount for amount, own in zip(amounts, teams, strict=True) if own == team),
        )
        for idx, team in enumerate("XY")
    )
    invoice = Invoice(
        document_id=name, tenant_id="t", currency="JPY", issue_date=date(2025, number, 28), tables=(Table(rows=()),)
    )
    return Document(invoice, lines, Reading(rows, Decimal(sum(amounts))))


def teams_of(result):
    found = {
        link.row_idx: "XY"[line.journal_idx] for line in result.lines for link in line.links if link.confidence > 0.95
    }
    return "".join(found.get(idx, "?") for idx in range(len(PEOPLE)))


def varied(number):
    return [3000 + 1009 * idx**2 + 37 * number * (idx + 1) ** 3 for idx in range(len(PEOPLE))]


def test_a_list_settles_equal_rows_and_is_cited():
    document = month(1, [3000] * 6, "XYXYXY")
    assert all(line.status is Status.AMBIGUOUS for line in label_tenant([document]).labelled[0].lines)
    [result] = label_tenant([document], lists=[ROSTER]).labelled
    assert teams_of(result) == "XYXYXY"
    assert [(each.source_file, each.line_number, each.key) for each in result.lines[1].citations] == [
        ("roster.csv", 3, "Boyd"),
        ("roster.csv", 5, "Dunn"),
        ("roster.csv", 7, "Finn"),
    ]


def test_the_books_overrule_a_stale_record_and_report_it():
    labels = label_tenant([month(number, varied(number), "YYXYXY") for number in range(1, 5)], lists=[ROSTER])
    assert {teams_of(result) for result in labels.labelled} == {"YYXYXY"}
    assert [(fact.subject, fact.value) for fact in labels.facts if fact.kind == "overruled_record"] == [
        ("roster.csv:2 Ames → X", "Y")
    ]


def test_what_is_learned_holds_for_its_period():
    """Ames and Boyd change places in July. In March and October all rows are equal, so only history can tell."""
    teams = {number: "XYXYXY" if number < 7 else "YXXYXY" for number in range(1, 13)}
    year = [month(number, [3000] * 6 if number in (3, 10) else varied(number), own) for number, own in teams.items()]
    assert [teams_of(result) for result in label_tenant(year).labelled] == list(teams.values())


def test_a_list_still_holds_after_a_department_on_it_has_been_replaced():
    def renamed(document):
        lines = tuple(
            each.model_copy(update={"section_name": each.section_name.replace("Y", "Z")}) for each in document.lines
        )
        return Document(document.invoice, lines, document.reading)

    year = [month(number, [3000] * 6, "XYXYXY") for number in range(1, 10)]
    labels = label_tenant([*year[:3], *map(renamed, year[3:])], lists=[ROSTER])
    assert [teams_of(result) for result in labels.labelled[:3]] == ["XYXYXY"] * 3
    assert {link.row_idx for link in labels.labelled[-1].lines[1].links} == {1, 3, 5}


def test_a_plate_is_found_by_its_last_four_digits():
    cars = listed("cars.csv", "Plate|Team\n大宮 501 の 37-77|X\n大宮 400 あ 66-90|Y")
    keys = Directory([cars], ["X", "Y"], "department").keys_of(row("66-90 軽油"))
    assert [entry.label for key in keys for entry in key.entries] == ["Y"]


def test_equal_rows_that_only_a_list_tells_apart_are_less_sure_than_a_sum():
    def least(amounts):
        [result] = label_tenant([month(1, amounts, "XYXYXY")], lists=[ROSTER]).labelled
        return min(link.confidence for line in result.lines for link in line.links)

    assert 0.95 < least([3000] * 6) < 0.99 < least(varied(1))


def test_bills_that_were_booked_in_one_sum_cost_a_list_no_trust():
    def in_one_sum(number):
        made = month(number, varied(number), "ZZZZZZ")
        return replace(
            made, lines=(made.lines[0].model_copy(update={"section_name": "Z", "amount": made.reading.total}),)
        )

    documents = [month(1, [3000] * 6, "XYXYXY"), *map(in_one_sum, range(2, 7)), month(7, [3000] * 6, "XYXYXY")]
    assert teams_of(label_tenant(documents, lists=[ROSTER]).labelled[0]) == "XYXYXY"


def test_a_name_in_two_columns_is_one_key():
    staff = listed("staff.csv", "First|Last|Team\nAnna|Bos|X\nAnna|Vos|Y\nJoost|Bos|Y\nJoost|Vos|X")
    keys = Directory([staff], ["X", "Y"], "department").keys_of(row("anna.vos@example.com"))
    assert [entry.label for key in keys if key.text == "Anna Vos" for entry in key.entries] == ["Y"]


def test_rows_of_two_prices_do_not_overrule_a_list_for_most_of_them():
    """The floors come to the lines too, but so do countless other sets."""
    names = [f"{first} {last}" for first in ("Ada", "Ben", "Cyd", "Dev") for last in PEOPLE]
    roster = listed("roster.csv", "Name|Team\n" + "\n".join(f"{name}|{'XYZ'[at % 3]}" for at, name in enumerate(names)))
    cells = [
        (name, f"Floor {'ABC'[(at > 3) + (at > 11)]}", 180_592 if at % 5 else 64_130) for at, name in enumerate(names)
    ]
    floors = zip("XYZ", (cells[:4], cells[4:12], cells[12:]), strict=True)
    made = document(
        cells, [line(sum(each[2] for each in own), team) for team, own in floors], header=("Name", "Place", "Amount")
    )
    assert not [link for each in labelled(made, lists=[roster]) for link in each.links if link.status == "accepted"]


def test_one_stale_record_on_every_bill_does_not_undo_the_list():
    days, items = [None] * 9, [[row("Omar Reyes"), row("Marta Vidal", 1)]] * 9
    found = Listed(Directory([STAFF], ["20 Sales", "30 Service"], "department"), items, days, TUNED)
    found.learn([Sample("v", 2, [0, 1], {0: (0, 1.0)})] * 9, ["20 Sales", "30 Service"])
    assert found.trust("v", found.keys[0][0][0]) == pytest.approx(0.76)
