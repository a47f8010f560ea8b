"""The probability of an answer, and every tuned number in it.

An answer has a plan, which may cut rows, spread some over the others, or join lines. Under it, each line j has a set of
rows R_j, perhaps empty, with no row in two. Its probability is proportional to

    P(plan) · order · Π_{r in no line} unbooked · Π_{j: R_j empty} unexplained_j · Π_{other j} sum_j rows_j memo_j key_j

    sum_j          Σ_t P(t) · fit(t, R_j, j): over the tax rules t under which the verifier finds that R_j comes to j
    rows_j         Σ_{g,h} P(g) P(h) · naming(h, R_j, j) · Π_{blocks b of g in R_j} goes(h, b, j): over the groupings g
                   that keep R_j in whole blocks, and the bookkeeper's habits h
    memo_j         how well the line's memo suits R_j
    key_j          for joined lines, the chance of their amounts, summed over the ways to divide R_j; otherwise 1
    unexplained_j  the chance of j's amount and names with no rows behind them
    order          1 + the odds that the lines follow their first rows

`weights` has goes, naming, unbooked and unexplained, from the account and department that `history` expects of each
row. `conventions` has P(t), P(g) and P(h), which the invoice's other lines sharpen. `sharing` has the plans and
key_j. `candidates.Pool` and `attempt` multiply them.

A link's confidence is the share of this probability in the answers that hold it: `rivals` lists the near ones, and
`chance` estimates those that no search can list. `benchmarks/ablation.py` shows what each term is worth.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Parameters:
    """Probabilities, unless they are called odds or counts. Limits on work are not here: they belong to the search."""

    # sum_j: the rule, and the fit under it.
    levels: tuple[float, ...] = (0.6, 0.33, 0.04, 0.03)
    """Of rounding for each rate, row, unit and subtotal."""
    roundings: tuple[float, ...] = (0.4, 0.4, 0.15, 0.05)
    """Of rounding down, half up, up and half down."""
    remove_tax: float = 0.3
    """Odds of booking net what is printed gross, against any other basis."""
    balancing_basis: float = 8.0
    """Odds for a basis under which all the items come to all the lines."""
    other_rule: float = 0.02
    """That a line departs from the tax rule of its invoice."""
    overruled_rate: float = 0.01
    """That a line is booked at another rate than the one printed on its rows."""
    blended_rate: float = 0.1
    """That the printed tax is shared out by amount, where the rows' own rates are not shown."""
    local_rate: float = 0.2
    """Odds for each rate of sales tax that is fitted to the lines, where it differs from place to place."""
    kept_pcts: tuple[int, ...] = (20, 30, 40, 50, 60)
    """The shares of its tax, in percent, that a single line may keep, as for cars and meals."""
    kept_by_line: float = 0.1
    """Odds for each of those, against all lines keeping the same."""
    remainder: float = 0.2
    """Odds that a line absorbs what brings the lines to the invoice's total."""
    near_with_lost_row: float = 0.3
    """Odds for a sum that is only near, where it holds a lost row, whose own rounding is unknown."""

    # rows_j: which rows go together, and to which line.
    habits: tuple[float, ...] = (0.2, 0.3, 0.2, 0.2, 0.1)
    """Of a line for each row, by account and department, by department, by account, and regardless of them."""
    crossed_grouping: float = 1 / 3
    """Odds of grouping by a column and a label together, against by the column alone."""
    other_grouping: float = 0.1
    """That a line departs from the grouping of its invoice."""
    other_rate: float = 0.003
    """That a row goes to a line whose tax code names another rate."""
    reduced_rate: float = 0.3
    """Odds that freight, packing or an allowance that states no rate bears less than the standard one."""
    against_its_name: float = 0.02
    """That a tax account takes items, or another account takes a tax row."""
    items_for_tax: float = 0.003
    """That an item goes to a line which is named for tax and equals the printed tax."""
    size_power: float = 0.5
    """Lines that agree with a row share it by their amounts to this power."""
    account_of: tuple[float, float, float] = (0.6, 0.35, 0.05)
    """That a line of mixed accounts is named after its largest row, after another row, or as usual."""
    department_of: tuple[float, float] = (0.5, 0.2)
    """That a line of mixed departments is named after its largest row, or after another."""
    no_department: tuple[float, float] = (0.1, 0.4)
    """That a line of one row, and of several, is given no department."""
    any_department: tuple[float, float] = (0.02, 0.1)
    """That it is given one which none of its rows has."""

    # memo_j.
    memo_names_other: float = 0.02
    """Odds that a memo names a row which is not in its line."""
    memo_names_smaller: float = 0.15
    """Odds that it names a row of its line, but not the largest."""
    memo_cites: float = 50.0
    """Odds that a row is in a line whose memo cites the job, matter or order number that the row prints."""

    named_row: float = 6.0
    """Log odds that of two equal tax rows a line takes the one that is more like its names."""

    # plan: how rows are shared.
    spread: tuple[float, float] = (0.15, 0.02)
    """That a charge or discount on the whole invoice is spread over the other rows, and that another row is."""
    spread_by: tuple[float, float, float] = (0.8, 0.1, 0.1)
    """That it is spread by their value, their number or their units."""
    other_base: float = 0.2
    """Odds that only some of them bear it."""
    columns: float = 0.2
    """That the amounts in a row's columns are booked apart."""
    joined: float = 0.05
    """That some lines share rows by a key."""
    shared_rows: tuple[float, float, float] = (0.5, 0.3, 0.2)
    """That the key cuts all their rows, one of them, or some."""
    shared_row: float = 0.7
    """Odds for each row that it cuts, if nothing says whose the row is."""
    collector: float = 0.1
    """That instead one line takes a part of several others' rows."""
    near_miss: float = 0.01
    """That whole rows miss their lines by a unit or two more than any rule allows."""
    other_division: float = 0.03
    """That they divide their rows in a way that is not modelled."""
    denominators: tuple[tuple[int, float], ...] = (
        (10, 0.1), (20, 0.1), (100, 0.15), (1000, 0.02), (10_000, 0.01),
        (12, 0.08), (24, 0.01), (36, 0.01), (60, 0.005), (365, 0.04), (366, 0.01),
    )  # fmt: skip
    """Of keys in percent, in months and in days."""
    any_denominator: float = 0.3
    """Of a key in other small numbers, such as head counts."""
    tiny_part: float = 0.05
    """A factor for each part of a key that is under one percent."""
    equal_parts: float = 0.1
    by_units: float = 0.4
    """Of a key in the units that the row prints."""
    known_key: float = 0.7
    """Of a key that the books use for another amount, or of one that follows the lines' other rows."""
    free_key: float = 0.1
    """Of parts that follow no key."""
    lone_rate: float = 0.8
    """That the rows are right, where an exchange rate is fitted to one line and the other invoices' are unlike it."""
    astray: float = 0.8
    """That a sum is right where the lines miss the total, and may be another bill's."""
    new_way: float = 0.8
    """That a vendor's first spread is right if half the lines are open or joined, or a first key that could be luck."""
    stand_in: float = 0.6
    """That a row is an item, where elsewhere it sums up finer rows, or a note prints a share."""
    misread_role: float = 0.4
    """That a link is right whose row may be misread: its account speaks against it, or a finer list is unread."""
    beside_lost_row: float = 0.97
    """That what seems lost is one row of this line, and not several of others or a misreading."""
    like_lost_row: float = 0.94
    """That a row is in its line, where what was lost could stand in its place or be all of the line."""
    loose_sum: float = 0.9
    """That a sum is right which needs a remainder, a slip or a fitted rate that the other lines do not bear out."""
    second_print: float = 0.97
    """That a tax or a row which is printed twice is linked at the place that a bookkeeper would name."""
    rate_drift: tuple[float, float] = (0.04, 0.1)
    """The least and the most that an exchange rate may be from the median of the nearest others, and be like them."""

    # unbooked, unexplained_j and order.
    unbooked: float = 0.002
    """That a billed row is in no line, even though the lines come to the invoice's total."""
    unbooked_in_gap: tuple[float, float] = (0.5, 0.02)
    """What each share of that total which the lines lack adds to it: as a rule, and where one section is the gap."""
    cancelled: float = 0.005
    """That rows which cancel each other are in no line."""
    unexplained: float = 0.03
    """That no set of rows is behind a line, until the vendor's other invoices show how often that is."""
    unexplained_history: float = 5.0
    """How many lines' worth that is."""
    misplaced: float = 0.02
    """That a bookkeeper who follows the invoice puts a line elsewhere."""
    prior_astray: float = 0.9
    """That what the books expect of a row still holds, on an invoice where it leaves some line without whole rows."""
    misled: float = 0.03
    """The odds that the books mislead about a whole set of an invoice's rows, as where two people have one name."""
    misled_by: float = 0.15
    """The share of a line's amount by which they then miss it."""
    misled_rows: float = 0.1
    """The share of the rows that they are then wrong about."""
    equal_rows: float = 0.55
    """The power to which a slight doubt is raised, for a row that equals one of another line."""
    beside_doubt: tuple[float, float] = (0.12, 0.015)
    """What a long line loses for each share of its invoice's rows that is in doubt, and the most that it loses."""
    beside_equal_doubt: tuple[float, float] = (0.4, 0.025)
    """The same among rows of a few prices."""
    accidents: float = 1.0
    """A factor on the estimated odds of sums that no search can list."""

    # What the tenant's books say beforehand.
    name_odds: tuple[float, float, float] = (2000.0, 300.0, 60.0)
    """That a row has a department, if it prints the name as a cell, within its text, or nearly."""
    account_name: float = 0.05
    """A factor on those for an account, whose name an invoice prints only by chance."""
    listed: tuple[float, float] = (0.95, 0.8)
    """That a company list is right about a row that prints a key of it, or part of one, until the books tell."""
    most_listed: float = 0.98
    """However well a list has done, any one record may be stale."""
    change: float = 0.01
    """That what a cue stands for changes between one invoice and the next."""
    deciding_cue: float = 0.25
    """That a cue decides the label of its rows, before anything is seen."""
    against_cue: float = 0.04
    """That a row is booked against its deciding cue."""
    label_elsewhere: float = 0.3
    """A factor on a label that the invoice's own lines lack."""
    surprise: float = 0.01
    """That a row has a label which nothing suggests."""
    vendor_history: float = 2.0
    """The count that each of a vendor's first few invoices adds to its habit and its tax rule."""
    other_vendors: float = 0.3
    """How many invoices' worth all the other vendors say about one vendor's tax rule, and its trade about its habit."""
    order_history: float = 6.0
    """The most log odds that the books can give against lines being in order. For it, they can give half."""
    monthly_sums: float = 0.97
    """That a label is right which the sums of several invoices have shown."""


TUNED = Parameters()
