"""The words that hint at what a row or a column is. Lower case, without accents; `_` joins the words of a phrase."""


def _words(by_language: str) -> tuple[str, ...]:
    """A word that several languages share stands under the first."""
    return tuple(word.replace("_", " ") for word in by_language.split() if not word.endswith(":"))


SUBTOTAL = _words("""
    en: subtotal subtotals sub_total  de: zwischensumme zwischentotal teilsumme  fr: sous_total  it: subtotale
    nl: subtotaal tussentotaal  sv: delsumma  no: delsum  da: mellemsum  fi: valisumma  ja: 小計 中計  zh: 小计
    ko: 소계
""")
SUM = _words("""
    en: total totals sum  de: summe gesamt  it: totale  nl: totaal  sv: totalt summa  da: i_alt ialt  fi: yhteensa
    es: suma  pt: soma  pl: razem  cs: celkem  ru: итого  ja: 合計 計  zh: 合计  ko: 합계
""")
SUM_AMOUNT = _words("de: gesamtsumme gesamtbetrag nl: totaalbedrag")
GRAND_TOTAL = _words("""
    en: grand_total  de: rechnungsbetrag rechnungssumme rechnungstotal endbetrag endsumme
    ja: 見積金額 総計 総合計 総額 請求額 請求金額 請求高  zh: 买单 总计 價稅合計 价税合计
    ko: 총액 청구금액 청구액
""")
TO_PAY = _words("""
    en: to_pay please_remit  de: zahlbetrag zu_zahlen  fr: a_payer solde_du  it: da_pagare  nl: te_betalen te_voldoen
    es: a_pagar  pt: importancia_recebida
    sv: att_betala  no: a_betale  da: at_betale til_betaling  fi: maksettava  pl: do_zapłaty
    ja: 支払額 支払金額 振込額 振込金額 振替額 振替金額 口座振替額 引落額 引落金額 納入額
    ko: 실지급액 지급액 납부금액
""")
DUE = _words("en: due payable de: zahlender")
NET = _words("""
    en: net  de: netto nettobetrag nettosumme nettowert gesamtnetto warenwert positionssumme  fr: ht  it: imponibile
    es: neto  sv: nettobelopp  fi: veroton  ja: 税抜 税抜き 税別 本体 本体価格 買上額 買上 売上額
    買上高 売上高 取引額 取引高  ko: 공급가액
""")
GROSS = _words("""
    en: gross  de: brutto bruttobetrag bruttosumme  fr: ttc  es: bruto  it: lordo  fi: verollinen  ja: 税込 税込み
""")
BASE = _words("""
    en: taxable base basis  de: bemessungsgrundlage  fr: assiette  es: imponible  nl: grondslag maatstaf_van_heffing
    belastbaar belastbare  no: grunnlag  sv: underlag momsunderlag  da: momsgrundlag  ja: 対象額 対象金額 対象計
    対象合計 対象小計 課税標準額
""")
TAX = _words("""
    en: tax taxes vat v_a_t gst hst pst qst cgst sgst igst sst consumption_tax jct value_added_tax
    goods_and_services_tax  de: ust u_st mwst mw_st umsatzsteuer mehrwertsteuer steuer steuerbetrag
    fr: tva t_v_a tps tvq taxe  it: iva i_v_a imposta  es: igic impuesto impuestos  nl: btw b_t_w
    sv: moms mervardesskatt  no: mva merverdiavgift  fi: alv  is: vsk  cs: dph  tr: kdv  id: ppn  ru: ндс
    ja: 消費税 地方消費税 税額 税 内税 外税 税金  zh: 税额 增值税 營業稅  ko: 부가세 세액 부가가치세
""")
INCLUDED = _words("""
    en: incl inc including includes included inclusive with after of_which
    de: inkl inklusive davon darin enthalten enthaltene  fr: dont compris comprise  it: inclusa incluso di_cui
    es: incluido con  nl: inclusief waarvan  sv: varav  da: heraf  no: herav  ja: 内 うち 込 込み 含む
""")
EXCLUDED = _words("""
    en: excl ex excluding exclusive before without pre  de: exkl ohne vor  da: ekskl  no: eks  fr: hors
    it: escluso esclusa senza  es: sin  nl: exclusief  ja: 抜 抜き 別
""")
WITHHOLDING = _words("""
    en: withholding withheld wht tds cis_deduction  de: quellensteuer bauabzugsteuer  fr: retenue  it: ritenuta
    es: retencion irpf ret retenido isr  pt: retencao retencao_na_fonte irs
    ja: 源泉 源泉徴収 源泉所得税 源泉税 所得税 復興特別所得税
    ko: 소득세 지방소득세 원천세 원천징수
""")
ROUNDING = _words("""
    en: rounding round_off rounded_off r_off  de: rundung rundungsdifferenz rundungsbetrag  fr: arrondi
    it: arrotondamento  nl: afronding  es: redondeo  sv: avrundning oresavrundning oresutjamning  no: avrunding
    øreavrunding  da: afrunding øreafrunding  fi: pyoristys  ja: 端数 端数調整 端数処理
""")
CARRY = _words("""
    en: carried_forward brought_forward carried_over carry_over carry_forward c_f b_f  de: ubertrag  fr: a_reporter
    it: riporto a_riportare  nl: overdracht transporteren  es: suma_y_sigue suma_anterior
    da: overført  ja: 繰越 繰り越し
""")
BALANCE = _words("""
    en: unpaid overdue outstanding arrears amount_received account_balance previous_balance prior_balance
    opening_balance balance_forward outstanding_balance past_due previous_invoice previous_bill last_bill
    payment_received payments_received payments payment paid autopay cash change change_due tendered  de: ruckstand
    saldovortrag vorsaldo alter_saldo zahlungseingang bezahlt gezahlt gegeben ruckgeld  fr: impaye solde_precedent
    solde_anterieur deja_paye deja_regle reglement especes rendu  it: arretrato saldo_precedente pagato
    es: saldo_anterior pagado  nl: openstaand vorig_saldo betaald  sv: betalt
    ja: 預 現計 預り金額 預かり金額 おつり
    預り 預かり 釣 釣り 釣銭 未入金
    前回 前月 先月 入金 入金高 残高 未払 領収済 支払済
""")
DEPOSIT = _words("""
    en: deposit prepaid prepayment advance advance_payment down_payment retainer  de: anzahlung abschlag
    abschlagszahlung vorauszahlung  fr: acompte acomptes arrhes  it: acconto  nl: aanbetaling voorschot  es: anticipo
    a_cuenta provision_de_fondos  sv: forskott  no: forskudd  ja: 前受金 前受 前払金 内金 手付金 着手金 預り金
    預かり金 充当
""")
PAGE = _words("en: page de: seite it: pagina nl: blad sv: sida da: side ja: 頁 ページ 次頁 前頁 次葉 前葉")
UNTAXED = _words("""
    en: exempt zero_rated non_taxable tax_free no_vat out_of_scope reverse_charge  de: steuerfrei  fr: exonere
    it: esente  nl: vrijgesteld  es: exento  sv: momsfri  ja: 非課税 不課税 対象外 免税 課税対象外
""")
FILLER = _words("""
    en: previous prior amount amounts value invoice order sales state county city local goods items lines charges
    current new credit estimated collected output balance rate rated standard reduced on at of to from the for this
    amt bill central integrated next less plus add now thank you applied
    de: betrag zzgl zuzuglich abzgl abzuglich gesetzl gesetzliche auf aus von bereits
    fr: montant de du la a le general source sur  it: importo documento fattura d su  nl: bedrag over
    es: importe factura sobre cuota
    sv: belopp att  no: beløp  any: eur usd gbp chf jpy sek nok dkk cad aud
    ja: 金額 額 円 等 ご 御 お 今回 今月 当月 差引 分 率 税率 軽減 標準 課税 対象 及び へ より から の 請求 調整 振込
    口座振替 現金 手形 相当  ko: 금액 지급
""")
# A label counts as certain only when it is made of nothing but these words.
LABELS = {
    "SUBTOTAL": SUBTOTAL, "SUM": SUM + SUM_AMOUNT, "PAYABLE": GRAND_TOTAL + TO_PAY + DUE, "NET": NET, "GROSS": GROSS,
    "BASE": BASE, "TAX": TAX, "INCLUDED": INCLUDED, "EXCLUDED": EXCLUDED, "WITHHOLDING": WITHHOLDING,
    "ROUNDING": ROUNDING, "CARRY": CARRY, "BALANCE": BALANCE, "DEPOSIT": DEPOSIT, "PAGE": PAGE, "UNTAXED": UNTAXED,
    "FILLER": FILLER,
}  # fmt: skip

# Rows that are billed although they stand among the totals, or belong to no section.
DISCOUNT = r"""
    discount|rebate|coupon|^less\b|rabat|nachlass|skonto|remise|sconto
    |korting|descuento|escompte|ristourne|値引|割引|返品|相殺
"""
CARRIAGE = r"""
    shipping|freight|deliver|postage|carriage|versand|fracht|porto|\bport\b|envio|frakt|fragt|livraison|portes
    |transporte|verzend|送料
"""
CHARGE = r"""
    handling|insurance|surcharge|\bfees?\b|service|\btip\b|gratuity|zuschlag|gebuhr|frais|spese|cassa|kosten|toeslag
    |手数料|諸経費|諸掛|管理費|サービス料|調整|端数
"""
# A label that says only how something was paid.
MEANS_OF_PAYMENT = r"""
    (銀行)?お?振込み?|現金|小切手|(約束)?手形|口座振替|でんさい|paid\ (by|via|with)\ \w+(\ \w+)?
    |(visa|master\ ?card|amex|american\ express|jcb|(credit|debit)\ card)(\ card|\ x+|\ ending(\ in)?)+
"""
# Names of a column of costs that are passed on, beside the column of fees.
EXPENSES = r"立替|実費|印紙|登録免許税|expenses|disbursements?|outlays?|auslagen|debours|suplidos"
# Labels of numbers that are no money.
REFERENCE = r"""
    .{0,12}(番号|コード|期限|期日|発行日|請求日)|(普通|当座)(預金)?|tel|fax|iban|bic|swift|sort\ code|phone
    |date|due\ date
    |(invoice|customer|account|order|po|vat|tax|routing|client|reference|registration)\ (no|nr|number|id|ref|code|date)
    |\w*(nummer|datum)|(rechnungs|kunden|konto|bestell)\ ?nr
"""
CREDIT_NOTE = r"""
    credit\ (note|memo)|total\ credit$|net\ credit$|^gutschrift$|rechnungskorrektur|stornorechnung
    |^(facture\ d\ )?avoir\b
    |nota\ (di|de)\ credito|credit\ ?nota|kreditnota|kreditfaktura|hyvityslasku|返還請求書|返品伝票|赤伝
    |クレジットノート
"""

# Column names, tried in this order.
COLUMNS = {
    "account": r"口座|銀行|金融機関|\biban\b|\bbic\b|\bbank\b|sort code|account (no|number)|kontonummer",
    "ordinal": r"^(no|nr|n|番号|項番|行|連番|line|line no|pos|position|item no|s no|sr no|ligne|riga|regel|rad)$",
    "remarks": r"備考|メモ|注記|remark|\bnotes?\b|comment|bemerk|anmerk|hinweis|remarque|observa|opmerk",
    "price": r"単価|单价|단가|unit (price|cost|rate)|^(price|rate|each)$|einzelpreis|^(e |stuck)?preis$|unitai?r|^p u\b"
    r"|^(prix|prezzo|prijs|precio|pris|a pris|cena)$|(stuk|eenheids)prijs|(enheds|enhets|styck)pris|\bper\b",
    "quantity": r"数量|個数|^(数|時間|工数|件数|人数|日数|回数)$|수량|^(qty|quantity|hours|hrs|days|units|menge|anzahl"
    r"|stunden|qte|quantite|quantita|qta|q ta|aantal|cantidad|cant|antal|antall|maara|ilosc)\b",
    "unit": r"^(単位|单位|unit|uom|einheit|me|unite|unita|u m|um|eenheid|unidad|enhet|enhed)$",
    "rate": r"税率|税区分?$|課税区分|軽減|(tax|vat|gst) (rate|code|category)|satz$|taux|aliquota|tarief|sats$",
    "code": r"番号|コード|品番|型番|伝票|\b(no|nr|number|id|code|sku|ref|reference|year)$|nummer$|^cod(ice|igo)",
    "date": r"日$|日付|期限$|年月|期間|(?<!to )\bdate\b|datum|^data$|fecha|^dato$|(?<!this )period",
    "balance": r"残高|balance$|saldo|solde|累計|cumulative|残[額金]|前[回月](迄|まで)|^remaining|to (date|finish)$"
    r"|^previous(ly)?( (billed|claimed|applications?))?$",
    "credit": r"^(credits?|haben|avoir|avere|haber|kredit|payments?|貸方|入金|返品)( amount|金?額)?$",
    "discount": r"^(discount|disc|rabatt?|remise|sconto|korting|descuento|dto|値引き?額?|割引[額率]?)$",
    "amount": r"金額|金额|금액|額$|^(小?計|料金|借方)$|合計|税抜|税込|出来高|amount|total|^this (period|month|claim)$"
    r"|^(net|gross|value|cost|sum|debits?|charges?)$"
    r"|betrag|summe|gesamt|netto|brutto|^soll$|montant|importo|^dare$|bedrag|totaal|importe|belopp|beløp|beløb|summa"
    r"|^valor$|^liquido$|^wartosc$",
    "item": r"品名|品目|項目|内容|摘要|名称|件名|内訳|明細|descri"
    r"|^(item|details?|product|service|particulars)|bezeichnung"
    r"|beschreibung|leistung|designation|libelle|omschrijving|concepto|beskrivning|beskrivelse",
}
