from contextlib import suppress
from datetime import date, datetime
from random import Random

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from freqpairs.conditions.pruning import Range
from freqpairs.errors import UsageError
from tests.conditions.helpers import bound
from tests.conditions.random_conditions import UNTYPED, random_sql, random_table

GROUP = pa.table(
    {
        "n": [10, 20],
        "x": [1.0, 2.0],
        "shop": ["bergen", "oslo"],
        "day": [date(2024, 3, 1), date(2024, 3, 31)],
        "at": [datetime(2024, 3, 1), datetime(2024, 3, 31)],
        "sold": [False, False],
        "gone": pa.nulls(2, pa.int32()),
    }
)


def statistics(table):
    """As in Parquet, NaN is left out of the bounds."""
    ranges = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not pa.types.is_nested(column.type):
            values = column.filter(pc.invert(pc.is_nan(column))) if pa.types.is_floating(column.type) else column
            low, high = (bound if bound.is_valid else None for bound in pc.min_max(values).values())
            ranges[name] = Range(low, high, column.null_count, len(column))
    return ranges


@pytest.mark.parametrize(
    ("ruled_out", "possible"),
    [
        ("n > 20", "n >= 20"),
        ("9.5 > n", "10.5 > n"),
        ("n in (1, 21)", "n in (1, 15)"),
        ("n not between 10 and 20", "n not between 11 and 20"),
        ("n = 1 or n = 30", "n = 1 or n % 7 = 0"),
        ("n = 1 and length(shop) = 4", "not (n = 15 and length(shop) = 4)"),
        ("x < 1", "x > 2"),
        ("shop like 'p%'", "shop like 'os%'"),
        ("shop = 'alta'", "shop = 'hamar'"),
        ("day >= '2024-04-01'", "day >= '2024-03-31'"),
        ("at < date '2024-03-01'", "at <= date '2024-03-01'"),
        ("to_date(at) = '2024-05-01'", "to_date(at) = '2024-03-31'"),
        ("sold", "not sold"),
        ("n is null", "gone is null"),
        ("gone > 0 or gone is not null", "n is not null"),
    ],
)
def test_obvious_cases(ruled_out, possible):
    assert not bound(ruled_out, GROUP).may_hold(statistics(GROUP))
    assert bound(possible, GROUP).may_hold(statistics(GROUP))
    assert bound(ruled_out, GROUP).may_hold({})
    assert bound(ruled_out, GROUP).may_hold(dict.fromkeys(GROUP.column_names, Range(None, None, None, 2)))


def test_a_group_with_a_passing_row_is_never_pruned():
    random = Random(2)
    table = random_table(random, 120)
    groups = [(start, statistics(table[start : start + 2])) for start in range(0, len(table), 2)]
    pruned = 0
    for _ in range(1500):
        text = random.choice(["{}", "NOT ({})"]).format(random_sql(random, depth=random.choice([1, 2])))
        test = bound(text, table, UNTYPED)
        if starts := [start for start, ranges in groups if not test.may_hold(ranges)]:
            for start in starts:
                with suppress(UsageError):  # A row that would stop the run does not pass either.
                    assert not test.mask(table[start : start + 2]).any(), text
            pruned += len(starts)
    assert pruned > 2000
