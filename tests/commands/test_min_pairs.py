"""`--min-pairs` keeps a thin or empty result from replacing a good one."""

import pytest

import freqpairs
from freqpairs.errors import UsageError

# At a count of 2, the pairs are a-b and a-c.
BASKETS = "a b\na b\na c\na c\nd e\n"


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ("mine", 2),
        ("rules", 4),
        ("recommend", 4),
        ("recommend --fill popular", 4),
        ("recommend --fill popular --nested", 3),
    ],
)
def test_only_rows_from_pairs_count(cli, save, arguments, rows):
    command = *arguments.split(), save("b.dat", BASKETS), "--min-count", 2
    assert cli(*command, "--min-pairs", rows).status == 0
    cli(*command, "--min-pairs", rows + 1).refused(f"give {rows} rows", f"--min-pairs {rows + 1}")


def test_filler_does_not_replace_good_lists(cli, save):
    good = cli("recommend", save("b.dat", BASKETS), "--min-count", 2)
    rows = good.rows
    options = "--min-count", 9, "--fill", "popular", "--min-pairs", 1, "--overwrite"
    assert cli("recommend", save("b.dat", BASKETS), *options, output=good.folder).status == 2
    assert good.rows == rows


def test_the_library(save):
    with pytest.raises(UsageError, match="fewer than min_pairs 3"):
        freqpairs.mine(save("b.dat", BASKETS), min_count=2, min_pairs=3)
