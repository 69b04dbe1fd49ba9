"""A test of constants that was meant for a column is refused, and the message shows the condition that works."""

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.errors import UsageError

ROWS = "1,a,post,1\n1,b,post,1\n2,a,courier,5\n2,c,courier,5\n"
HEADER = "order,item,Ship Mode,2024\n"
LAYOUT = "--basket-col", "order", "--item-col", "item", "--min-count", 1


def corrected(run):
    run.refused("backticks")
    return run.err.rpartition("backticks: ")[2].strip()


@pytest.mark.parametrize(
    "condition",
    [
        """"Ship Mode" <> 'courier'""",
        """'ship mode' = 'post'""",
        """"post" = "Ship Mode" """,
        """item <> 'z' AND NOT upper("Ship Mode") IN ('COURIER')""",
        """"Ship Mode" NOT LIKE 'c%' AND "Ship Mode" IS NOT NULL""",
        """"2024" BETWEEN 1 AND 2""",
        "2024 < 3",
    ],
)
def test_the_corrected_condition_filters(cli, save, condition):
    command = "mine", save("b.csv", HEADER + ROWS), *LAYOUT, "--where"
    assert cli(*command, corrected(cli(*command, condition))).pairs == {("a", "b"): 1}


def test_a_column_by_its_number(cli, save):
    command = "mine", save("b.csv", ROWS), "--no-header", "--basket-col", 1, "--item-col", 2, "--min-count", 1
    assert corrected(cli(*command, "--where", "4 >= 4")) == "`4` >= 4"
    assert cli(*command, "--where", "`4` >= 4").pairs == {("a", "c"): 1}


def test_a_name_in_double_quotes_need_not_be_listed(cli, save):
    folder = save("days/day=1/b.csv", HEADER + ROWS).parent.parent
    assert corrected(cli("mine", folder, *LAYOUT, "--where", """"day" = '1'""")) == "`day` = '1'"


@pytest.mark.parametrize(
    "condition",
    ["1 = 1", "'all' = 'all' OR item = 'z'", '"all" = "all"', 'item <> "Ship Mode"', "year(current_date) > 2024"],
)
def test_constants_that_are_meant(cli, save, condition):
    assert len(cli("mine", save("b.csv", HEADER + ROWS), *LAYOUT, "--where", condition).pairs) == 2


def test_the_catalogue(cli, save):
    items = save("items.csv", "item,In Stock\na,yes\nb,no\nc,yes\n")
    options = "--items", items, "--partner-where", """"In Stock" <> 'no'"""
    cli("rules", save("b.csv", HEADER + ROWS), *LAYOUT, *options).refused("--partner-where", "`In Stock` <> 'no'")


def test_a_frame(source, backend):
    frame = source(pa.table({"order": [1, 1], "item": ["a", "b"], "Ship Mode": ["post", "post"]}))
    with pytest.raises(UsageError, match="`Ship Mode` <> 'courier'"):
        freqpairs.mine(frame, basket_col="order", item_col="item", min_count=1, where="'Ship Mode' <> 'courier'")
