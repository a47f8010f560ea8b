import pytest

from rowledger.evaluation.paper.printing import Look, Printer, japanese_fonts


@pytest.fixture(scope="session")
def font(require):
    return require(japanese_fonts(), "needs the IPAex fonts")[0]


@pytest.fixture(scope="session")
def print_pdf(font):
    """A PDF with a page for each invoice, given as its number and its rows, written `name|quantity|price|amount`."""

    def print_(*invoices, rules="grid"):
        printer = Printer(Look(font, 10.5, rules))
        for index, (number, rows) in enumerate(invoices):
            if index:
                printer.new_page()
            printer.line(centre="請求書", scale=1.8)
            printer.line(left="見本商事株式会社 御中", right=f"請求書番号: {number}")
            printer.line(right="発行日: 2025年4月30日")
            printer.line(right="株式会社青葉工務店")
            printer.line()
            printer.table(("品名", "数量", "単価", "金額"), [row.split("|") for row in rows])
        return printer.finish()

    return print_


@pytest.fixture(scope="session")
def rows():
    return [
        "クロス張替|12|1,250|15,000",
        "巾木交換|8|600|4,800",
        "廃材処分|1||7,000",
        "値引き|||-800",
        "小計|||26,000",
        "消費税(10%)|||2,600",
        "合計|||28,600",
    ]
