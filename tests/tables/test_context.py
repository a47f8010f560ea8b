from rowledger.core.records import Node, RowKey
from rowledger.tables.rows import Role


def items(reading):
    return [row for row in reading.rows if row.role is Role.ITEM]


def column(reading, name):
    return [dict(row.fields).get(name) for row in items(reading)]


def test_merged_cells_and_dittos_are_filled_over_pages_but_remarks_and_closing_fees_are_not(read):
    reading = read("""
        ^No|部署|担当|品名|数量|単価|金額|備考
        1|総務部|佐藤|ＵＳＢメモリ|2|500|1,000|至急
        2||〃|封筒|3|100|300|

        3||同上|のり|1|200|200|
        4|営業部|鈴木|名刺|1|900|900|
        5|||送料|||600|
        |||合計|||3,000|
    """)
    assert items(reading)[0].fields == (("部署", "総務部"), ("担当", "佐藤"), ("品名", "USBメモリ"), ("備考", "至急"))
    assert column(reading, "部署") == ["総務部", "総務部", "総務部", "営業部", None]
    assert column(reading, "担当") == ["佐藤", "佐藤", "佐藤", "鈴木", None]
    assert column(reading, "備考") == ["至急", None, None, None, None]


def test_a_blank_stays_blank_in_a_column_that_repeats_its_values(read):
    reading = read("^Project|Item|Amount\nAtlas|Paper|10.00\nAtlas|Ink|25.00\n|Pens|4.00", "USD")
    assert column(reading, "Project") == ["Atlas", "Atlas", None]


def test_columns_without_a_header_are_named_by_position(read):
    assert items(read("Sales|Paper|10.00\nLegal|Ink|25.00", "USD"))[1].fields == (
        ("column 1", "Legal"),
        ("column 2", "Ink"),
    )


def test_a_heading_runs_over_a_page_break_and_ends_at_its_subtotal(read):
    reading = read("""
        ^品名|数量|単価|金額
        【総務部】|||
        用紙|2|500|1,000
        次頁繰越|||1,000

        前頁繰越|||1,000
        封筒|3|100|300
        小計|||1,300
        保守|1|700|700
        合計|||2,000
    """)
    assert [row.heading for row in items(reading)] == ["総務部", "総務部", ""]
    assert [row.role for row in reading.rows].count(Role.CARRY) == 2


def test_nested_headings(read):
    reading = read("^Item|Amount\n■ Leeds|\nRepairs|\nDoor|10.00\n■ York|\nCleaning|\nFloor|25.00\nTotal|35.00", "GBP")
    assert [row.heading for row in items(reading)] == ["Leeds / Repairs", "York / Cleaning"]


def test_wrapped_text_joins_the_row_that_holds_the_amount(read):
    reading = read(
        """
        ^No|Description|Amount
        1|Annual licence for the|100.00
        |Berlin office|
        2|On-site training|
        |in March|250.00
        3|Travel|30.00
        |Total|380.00
        """,
        "EUR",
    )
    assert [(row.row_idx, row.text) for row in items(reading)] == [
        (0, "Annual licence for the Berlin office"),
        (3, "On-site training in March"),
        (4, "Travel"),
    ]


def test_a_tree_from_the_page_decides_the_items(read):
    leaf = Node(name="Floor", amount=40, row=RowKey(0, 1))
    tree = (Node(name="Repairs", amount=40, row=RowKey(0, 0), children=(leaf,)),)
    reading = read("^Item|Amount\nRepairs|40.00\nFloor|40.00", "USD", tree=tree)
    assert [(row.role, row.heading) for row in reading.rows] == [(Role.SUMMARY, ""), (Role.ITEM, "Repairs")]


def test_only_charges_under_the_sum_of_all_items_are_adjustments(read):
    reading = read("^Item|Amount\nDesk|700\nDelivery|100\nSubtotal|800\nDiscount|-80\nShipping|20\nTotal|740", "USD")
    found = [(row.amount, row.is_adjustment) for row in reading.rows if row.role is Role.ITEM]
    assert found == [(700, False), (100, False), (-80, True), (20, True)]


def test_with_no_total_a_product_called_net_or_base_is_kept(read):
    reading = read("^Item|Amount\nBase|20\nBall|5\nNet|37\nPump|100", "USD")
    assert [row.role for row in reading.rows] == [Role.ITEM] * 4


def test_totals_whose_items_were_lost_do_not_become_items(read):
    for rows in ("Net|100\nVAT 20%|20\nTotal|120", "Total|120\nAmount due|120"):
        assert Role.ITEM not in {row.role for row in read(f"^Item|Amount\n{rows}", "GBP").rows}


def test_a_table_of_one_line_is_the_title_of_the_next(read):
    text = "Re: {} matter\n\n^Date|Work|Fees\n3/1|Call|{}.00\n3/2|Memo|55.00\n|Total|{}.00"
    reading = read(f"{text.format('Lease', 120, 175)}\n\n{text.format('Patent', 90, 145)}", "USD")
    assert [row.heading for row in items(reading)] == ["Re: Lease matter"] * 2 + ["Re: Patent matter"] * 2


def test_notes_that_follow_their_rows_name_them(read):
    reading = read("^品名|金額\n合板|1,200\n釘|350\n現場: 中央小|\n砂|800\n砕石|940\n現場: 北倉庫|\n合計|3,290")
    assert [(row.text, row.heading[4:]) for row in items(reading)][1:3] == [("釘", "中央小"), ("砂", "北倉庫")]


def test_sums_name_their_sections(read):
    reading = read(
        "Papier|10,50\nEncre|25,20\nTotal Lyon|35,70\nCafé|7,15\nThé|4,10\nTotal Lille|11,25\nTotal|46,95", "EUR"
    )
    assert [row.heading for row in items(reading)] == ["Lyon", "Lyon", "Lille", "Lille"]


def test_carriage_that_closes_a_list_of_goods_is_an_adjustment(read):
    goods = read("^品名|金額\n机|42,000\n椅子|17,500\n送料|1,800\n小計|61,300\n消費税|6,130\n合計|67,430")
    courier = read("^品名|金額\n送料 大阪|4,200\n梱包材|1,750\n送料 福岡|1,800\n小計|7,750")
    assert [row.amount for reading in (goods, courier) for row in reading.rows if row.is_adjustment] == [1800]


def test_a_list_with_no_sums_keeps_all_its_rows(read):
    amounts = [300, 300, 300, 482, 301, 300]
    reading = read("\n".join(f"部品{at}|{each}" for at, each in enumerate(amounts)))
    assert [row.amount for row in reading.rows if row.role is Role.ITEM] == amounts


def test_tables_headed_by_different_numbers_keep_their_own(read):
    meters = "^Meter 40417|Amount\nDay|81.20\nNight|17.45\n\n^Meter 52903|Amount\nDay|64.10\nNight|22.30"
    reading = read(f"{meters}\n\nTotal|185.05", "GBP")
    assert [row.heading for row in reading.rows if row.role is Role.ITEM] == ["Meter 40417"] * 2 + ["Meter 52903"] * 2


def test_a_remark_on_each_slips_first_row_is_for_the_slip(read):
    reading = read(
        """
        ^Slip no|Item|Amount|Remarks
        A17|Sand|40.00|North yard
        |Lime|12.00|
        A18|Sand|55.00|
        |Grit|9.00|
        A19|Lime|18.00|Quay
        |Grit|7.00|
    """,
        "GBP",
    )
    sites = [dict(row.fields).get("Remarks") for row in reading.rows]
    assert sites == ["North yard", "North yard", None, None, "Quay", "Quay"]
