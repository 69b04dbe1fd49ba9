"""Sessions with no key or with events that have no item, and times in two columns or in several formats."""

import datetime
import random
from collections import Counter
from itertools import combinations

import pyarrow as pa
import pytest

import freqpairs
from tests.io.formats import pairs_of, write

LOG = {"item_col": "item", "time_col": "at", "time_unit": "s", "session_gap": "30s", "min_count": 1}
ORDERS = "--basket-col", "order", "--item-col", "item", "--min-count", "1"


def session_pairs(events):
    """`events` are (user, second, item), and an item may be None."""
    sessions, last = [], None
    for user, second, item in sorted(events, key=lambda event: event[:2]):
        if last is None or user != last[0] or second - last[1] > 30:
            sessions.append(set())
        sessions[-1] |= {item} - {None}
        last = user, second
    return Counter(pair for session in sessions for pair in combinations(sorted(session), 2))


@pytest.mark.parametrize("users", [1, 5])
@pytest.mark.parametrize("as_lists", [False, True])
def test_an_event_with_no_item_keeps_its_session_alive(users, as_lists):
    choices = random.Random(users)
    events = [
        (choices.randrange(users), choices.randrange(9000), choices.choice([*"abcdefgh", None, None, None]))
        for _ in range(600)
    ]
    user, at, item = map(list, zip(*events, strict=True))
    cells = [[each] if each else choices.choice([[], None]) for each in item] if as_lists else item
    table = pa.table({"user": user, "at": at, "item": cells})
    result = freqpairs.mine(table, basket_col="user" if users > 1 else None, task_memory="16k", partitions=3, **LOG)
    assert pairs_of(result) == session_pairs(events) != session_pairs([event for event in events if event[2]])
    assert result.summary.left_out["empty_items"] == item.count(None)


def test_such_an_event_has_no_category_and_does_not_end_the_period():
    table = pa.table({"at": [0, 25, 50, 999], "item": ["a", "", "b", None]})
    catalogue = pa.table({"item": ["a", "b"], "aisle": ["x", "y"]})
    result = freqpairs.mine(table, items=catalogue, item_level="aisle", last="60s", **LOG)
    assert pairs_of(result) == {("x", "y"): 1}
    assert "items_without_level" not in result.summary.left_out


@pytest.mark.parametrize(
    ("day", "time", "formats", "meant"),
    [
        ("2026-03-04", "9:05", [], "09:05:00"),
        ("2026-03-04 00:00:00", "1899-12-30 09:05:07", [], "09:05:07"),
        ("2026-03-04", "2:30 PM", [], "14:30:00"),
        ("2026-03-04", "12:00:00+02:00", [], "10:00:00"),
        ("04/03/2026", "09:05:07", ["%d/%m/%Y"], "09:05:07"),
        ("04/03/2026", "09.05", ["%d/%m/%Y %H.%M"], "09:05:00"),
        (20260304, 130, ["%Y%m%d", "%H%M"], "01:30:00"),
        (datetime.date(2026, 3, 4), datetime.time(23, 59, 59), [], "23:59:59"),
        (datetime.datetime(2026, 3, 4), datetime.timedelta(hours=5), [], "05:00:00"),
        (datetime.date(2026, 3, 4), datetime.datetime(1900, 1, 1, 5), [], "05:00:00"),
    ],
)
def test_a_date_and_a_time_of_day(day, time, formats, meant):
    table = pa.table({"items": [["a", "b"]] * 3, "day": [day, day, None], "time": [time, None, time]})
    summary = freqpairs.mine(table, time_col=["day", "time"], time_format=formats, min_count=1).summary
    assert summary.period["first_event"].startswith(f"2026-03-04T{meant}")
    assert summary.left_out == {"no_time": 2}


@pytest.mark.parametrize("period", [("--since", "2026-03-02 10:00", "--until", "2026-03-03 01:00"), ("--last", "1h")])
@pytest.mark.parametrize("in_folders", [False, True])
def test_a_period_that_starts_within_a_day_does_not_prune_that_day(cli, tmp_path, period, in_folders):
    for day in 1, 2:
        columns = {"order": [day, day, 9, 9], "item": list("abcd"), "time": ["12:00", "12:01", "09:00", "09:00"]}
        if not in_folders:
            columns["day"] = [datetime.date(2026, 3, day)] * 4
        write(tmp_path / "in" / (f"day=2026-03-0{day}/0.parquet" if in_folders else f"{day}.parquet"), columns)
    run = cli("mine", tmp_path / "in", *ORDERS, "--time-col", "day", "--time-col", "time", *period)
    assert run.pairs == {("a", "b"): 1}


def test_two_columns_that_are_no_date_and_time_are_refused(cli, save):
    path = save("in.csv", "order,item,day,time,at,hhmm\n1,a,2026-03-01,09:00,2026-03-01 09:00,12\n")
    cli("mine", path, *ORDERS, "--time-col", "at", "--time-col", "time").refused("more than a date")
    cli("mine", path, *ORDERS, "--time-col", "day", "--time-col", "hhmm").refused("'12'", "%H%M")
    cli("mine", path, *ORDERS, "--time-col", "time", "--time-col", "day").refused("'09:00'")
    cli("mine", path, *ORDERS, "--time-col", "day", "--time-col", "time", "--time-col", "at").refused("twice")
    cli("mine", path, *ORDERS, "--time-col", "time", "--time-format", "%H:%M").refused("--time-col twice")


def test_the_first_format_that_fits_is_taken(cli, save):
    path = save("in.csv", "order,item,at\n1,a,02/03/2026\n1,b,03/25/2026\n1,c,9 March 2026\n")
    options = *ORDERS, "--time-col", "at", "--time-format", "%d/%m/%Y", "--time-format", "%m/%d/%Y"
    cli("mine", path, *options).refused("'9 March 2026'", "'%d/%m/%Y' or '%m/%d/%Y'")
    summary = cli("mine", path, *options, "--time-format", "%d %B %Y").summary
    assert (summary["period"]["first_event"][:10], summary["period"]["last_event"][:10]) == ("2026-03-02", "2026-03-25")
    assert summary["options"]["time_col"] == "at"
