"""What extractors do to a table, and rows that only look like something else."""

from decimal import Decimal

from rowledger.core.records import Invoice, Table
from rowledger.matching.figures import billed_items
from rowledger.tables import read_tables
from rowledger.tables.rows import Role


def items(reading):
    return [row for row in reading.rows if row.role is Role.ITEM]


def read_cells(currency, header, *rows):
    table = Table(header=header, rows=rows)
    return read_tables(Invoice(document_id="d", tenant_id="t", currency=currency, tables=(table,)))


def test_two_rows_fused_into_one_bill_their_sum_and_keep_their_parts():
    reading = read_cells(
        "JPY",
        ("品名", "数量", "単価", "金額"),
        ("米油", "5", "1,180", "5,900"),
        ("マカロニ\n麦茶", "4\n2", "540\n298", "2,160\n596"),
        ("手袋", "5", "780", "3,900"),
        ("合計", "", "", "12,556"),
    )
    assert [row.amount for row in items(reading)] == [5900, 2756, 3900]
    assert [part.amount for part in items(reading)[1].parts] == [2160, 596]
    assert not reading.missing


def test_a_number_that_wraps_at_its_space_is_one_number():
    reading = read_cells(
        "EUR",
        ("Libellé", "Total"),
        ("Soude\ncaustique", "1\n352,00"),
        ("Additif", "830,00"),
        ("Mousse", "328,32"),
    )
    assert items(reading)[0].amount == 1352


def test_a_phone_with_one_row_and_no_sum_does_not_hide_the_next_heading(read):
    reading = read(
        """
        ^Tjänst|Belopp
        070-174 06 10 Alva|
        Mobil 20 GB|399,00
        Samtal|7,27
        Summa nummer|406,27
        070-174 06 13 Måns|
        Mobil 20 GB|249,00
        070-174 06 16 Ebba|
        Mobil 20 GB|259,00
        Totalt|914,27
        """,
        "SEK",
    )
    assert [row.heading.split()[-1] for row in items(reading)] == ["Alva", "Alva", "Måns", "Ebba"]


def test_the_tax_under_the_items_is_linked_and_not_its_copy_on_the_cover(read):
    reading = read(
        """
        ご請求金額|761,200
        税抜金額|692,000
        消費税|69,200

        ^工種|金額
        基礎工事|620,000
        残土処分|72,000
        計|692,000
        消費税額|69,200
        税込合計|761,200
        """
    )
    assert [row.table_idx for row in reading.rows if row.role is Role.TAX] == [1]


def test_a_lost_row_belongs_to_the_section_whose_sum_lacks_it(read):
    reading = read(
        """
        ^機種名|金額
        【築館線】|
        測量機|19,500
        補償料|900
        小計|24,000
        【栗駒】|
        測量機|45,500
        補償料|2,100
        小計|47,600
        合計|71,600
        """
    )
    lost = billed_items(reading)[-1]
    assert (lost.amount, lost.heading) == (3600, "築館線")


def test_rows_of_one_name_bear_no_tax_if_only_that_gives_the_tax(read):
    fuel = [("軽油", 6647), ("軽油引取税", 1839), ("レギュラー", 4293), ("軽油", 6334), ("軽油引取税", 1753)]
    rows = "\n".join(f"{name}|{amount}" for name, amount in fuel)
    reading = read(f"^商品|金額\n{rows}\n小計|20866\n消費税|1727\n合計|22593")
    assert [row.rate_pct for row in items(reading)] == [10, 0, 10, 10, 0]


def test_an_untaxed_fee_does_not_hide_a_rate_that_is_not_printed(read):
    text = "^Ydelse|Beløb\nMobil|2032,92\nFiber|899,00\nGebyr|9,75\nSubtotal|2941,67\nMoms|732,98\nI alt|3674,65"
    assert [row.rate_pct for row in items(read(text, "DKK"))] == [25, 25, 0]


def test_a_local_rate_on_all_rows_is_not_taken_for_a_whole_one_on_most(read):
    text = "^Item|Amount\nDesks|1590.00\nChairs|1200.00\nShelves|810.00\nSubtotal|3600.00\nTax|286.20\nTotal|3886.20"
    assert {row.rate_pct for row in items(read(text, "USD"))} == {Decimal("7.95")}


def test_a_row_lost_above_sums_that_print_the_tax_leaves_the_total_as_printed(read):
    reading = read(
        """
        ^請求項目|金額|消費税|税込金額
        固定賃料|286,000|28,600|314,600
        共益費|64,200|6,420|70,620
        販売促進費|22,000|2,200|24,200
        合計|421,800|42,180|463,980
        """
    )
    assert (reading.total, reading.missing) == (463_980, 49_600)


def test_counts_by_place_may_stand_before_their_price(read):
    reading = read(
        """
        ^項目|特養|ショート|デイ|食数計|単価|金額
        朝食|2,086|238||2,324|245|569,380
        昼食|2,078|240|579|2,897|365|1,057,405
        夕食|2,099|260||2,359|350|825,650
        """
    )
    assert items(reading)[0].parts == (("特養", 511_070), ("ショート", 58_310))


def test_brackets_around_a_whole_row_of_included_tax_are_no_minus(read):
    reading = read("水道料金|338,117円\n（うち消費税）|(30,737円)\n合計|338,117円")
    assert [row.amount for row in reading.rows if row.role is Role.TAX] == [30_737]


def test_a_row_that_the_cover_names_opens_a_section(read):
    reading = read(
        """
        Mobil|406,27
        Fasta tjänster|1895,00
        Att betala|2301,27

        ^Tjänst|Belopp
        070-174 06 10 Alva|
        Mobil 20 GB|399,00
        Samtal|7,27
        Fasta tjänster|
        Fiber|1895,00
        """,
        "SEK",
    )
    assert items(reading)[-1].heading.endswith("Fasta tjänster")


def test_a_row_whose_cells_ran_together_gets_its_names_and_parts_back(read):
    reading = read(
        """
        ^No|整理番号|権利者|特許料|手数料|合計
        1|TE10-292|東栄電子|100,800|2,500|103,300
        2|KS08-248|光伸精機|87,000|2,500|89,500
        3 MK09-250|三倉化成|77,800|2,500|80,300|
        4|HG10-217|浜岡技研|105,400|2,500|107,900
        5|TE12-220|東栄電子|32,400|2,500|34,900
        |合計||403,400|12,500|415,900
        """
    )
    row = items(reading)[2]
    assert (dict(row.fields)["権利者"], row.parts) == ("三倉化成", (("特許料", 77_800), ("手数料", 2500)))


def test_an_extra_charge_is_for_the_row_above_it_and_a_closing_one_is_not(read):
    reading = read(
        """
        ^発送日|送り状No|お届け先|便|運賃
        8/1|A-562|市川|冷凍|15,000
        ||待機料||3,000
        8/1|A-566|厚木|冷凍|19,920
        8/2|A-571|浜松|冷蔵|15,280
        8/2|A-580|市川|冷蔵|12,300
        ||燃料調整||2,290
        """
    )
    assert [row.heading for row in items(reading) if row.amount < 5000] == ["市川", ""]


def test_a_row_lost_before_a_page_break_leaves_the_carried_sum_a_carry(read):
    page = "^Text|Menge|Preis|Betrag\n"
    first = "".join(f"Lieferung {n}|||\nKabel|{n}|11,37|{n * 1137 // 100},{n * 1137 % 100:02}\n" for n in range(1, 9))
    rest = "Übertrag|||436,61\nDose|2|7,15|14,30\nSumme netto|||450,91\nMwSt. 19 %|||85,67\nGesamt|||536,58"
    reading = read(f"{page}{first}Übertrag|||436,61\n\n{page}{rest}", "EUR")
    assert (len(items(reading)), reading.missing) == (9, Decimal("27.29"))


def test_a_list_that_lost_a_row_is_kept_under_a_subtotal_in_unknown_words(read):
    reading = read("^品名|金額\n砥石|4,300\n鉋|12,800\n鑿|6,150\n\nお品代|25,370\n消費税 10%|2,537\n合計|27,907")
    assert ([row.amount for row in items(reading)], reading.missing) == ([4300, 12800, 6150], 2120)


def test_a_list_that_lost_a_row_is_billed_in_place_of_its_cover(read):
    reading = read(
        """
        ^部署|取引高
        製造|36170
        物流|35040
        税込総額|78331

        ^品目|納入先|売上額
        軍手|製造|12340
        ウエス|製造|8720
        切削油|製造|15110
        頁計||36170

        ^品目|納入先|売上額
        テープ|物流|9930
        緩衝材|物流|7480
        ラベル|物流|11260
        本体価格計||71210
        総合計||78331

        ^税率区分|対価の額|税額
        10%対象|71210|7121
        """,
        "JPY",
    )
    assert [row.amount for row in items(reading)] == [12340, 8720, 15110, 9930, 7480, 11260]
    assert (reading.total, reading.missing) == (78331, 6370)


def test_a_company_number_is_no_item_where_a_row_is_lost(read):
    reading = read(
        """
        T-2207|12/03/2026|83 914 571 673

        ^Job|Site|Charge
        Mowing|Hall|$48.15
        Hedges|Depot|$72.60
        Weeding|Yard|$35.90

        Subtotal|$198.00
        GST 10%|$19.80
        Amount due|$217.80
        """,
        "AUD",
    )
    assert [row.amount for row in items(reading)] == [Decimal("48.15"), Decimal("72.60"), Decimal("35.90")]
    assert reading.missing == Decimal("41.35")


def test_a_heading_that_ends_in_a_bare_number_does_not_fill_part_of_a_gap():
    reading = read_cells(
        "EUR",
        ("Art.-Nr.", "Bezeichnung", "Menge", "Preis", "Wert"),
        ("", "LS 760248 Rampe 1", "", "", ""),
        ("38796", "Sahne", "5", "43,36", "216,80"),
        ("44202", "Marzipan", "13", "94,75", "1.231,75"),
        ("", "LS 777832 Rampe 2", "", "", ""),
        ("58724", "Kakao", "3", "118,30", "354,90"),
        ("", "Summe", "", "", "1.996,52"),
    )
    assert (len(items(reading)), reading.missing) == (3, Decimal("193.07"))
