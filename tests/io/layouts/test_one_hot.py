"""One-hot tables of quantities and names, and the ids and totals that come with them."""

import pyarrow as pa
import pytest

import freqpairs
from tests import naive
from tests.io.text.test_misreads import WORDS, baskets, text

BASKETS = baskets(60)
COUNTS = [[(1 + row % 3) * (word in basket) for word in WORDS] for row, basket in enumerate(BASKETS)]
SPLITS = [(), ("--partitions", 3, "--task-memory", "4k")]


@pytest.mark.parametrize(("present", "absent"), [("{}", "0"), ("0,{}", "-1"), ("{}.0", ""), ("{}e2", "NaN")])
def test_quantities(cli, save, present, absent):
    rows = [[present.format(count) if count else absent for count in row] for row in COUNTS]
    run = cli("mine", save("b.csv", text([WORDS, *rows], ";")), "--one-hot", "--min-count", 1)
    assert (run.pairs, run.summary["notices"]) == (naive.pair_counts(BASKETS, 1), [])


def test_a_row_with_every_name_is_a_basket(cli, save):
    run = cli("mine", save("b.csv", "tea,f\ntea,f\nTea,\n,f\ntea,f\n"), "--one-hot", "--min-count", 1)
    assert (run.pairs, run.summary["baskets"]) == ({("f", "tea"): 2}, 4)
    run = cli("mine", save("joined.csv", "a,b\n1,1\na,b\n1,0\n"), "--one-hot", "--min-count", 1)
    assert (run.pairs, run.summary["baskets"]) == ({("a", "b"): 1}, 2)


def test_typed_columns():
    table = pa.table({"a": [True, None, True], "b": [2, 1, None], "c": [0.5, float("nan"), -1], "d": [None] * 3})
    pairs = freqpairs.mine(table, one_hot=True, min_count=1).to_arrow().to_pylist()
    assert sorted(tuple(row.values())[:3] for row in pairs) == [("a", "b", 1), ("a", "c", 1), ("b", "c", 1)]


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize(
    "cell",
    [lambda row, _: row, lambda row, _: 17_850 + row % 2, lambda _, counts: sum(counts), lambda _, c: 8 - c.count(0)],
    ids=["row", "customer", "sum", "size"],
)
def test_a_column_that_is_no_item(cli, save, cell, split):
    rows = [[*counts, cell(row, counts)] for row, counts in enumerate(COUNTS)]
    mine = "mine", save("b.csv", text([[*WORDS, "Alle"], *rows])), "--one-hot", "--min-count", 1, *split
    cli(*mine).refused("'Alle'", "--exclude-item")
    assert cli(*mine, "--exclude-item", "Alle").pairs == naive.pair_counts(BASKETS, 1)


@pytest.mark.parametrize("split", SPLITS)
@pytest.mark.parametrize("label", ["Grand Total", "Alle"])
def test_a_row_of_totals(cli, save, label, split):
    rows = [["order", *WORDS], *([row, *counts] for row, counts in enumerate(COUNTS))]
    path = save("b.csv", text([*rows, [label, *map(sum, zip(*COUNTS, strict=True))]]))
    mine = "mine", path, "--one-hot", "--basket-col", "order", "--min-count", 1, *split
    cli(*mine).refused(label, "--where")
    assert cli(*mine, "--where", f"`order` <> '{label}'").pairs == naive.pair_counts(BASKETS, 1)


def test_a_small_number_in_every_row_gets_a_note(cli, save):
    path = save("b.csv", text([["shop", *WORDS], *([1 + row % 2, *counts] for row, counts in enumerate(COUNTS))]))
    assert "'shop' has a quantity in every row" in cli("mine", path, "--one-hot", "--top", 1).err
