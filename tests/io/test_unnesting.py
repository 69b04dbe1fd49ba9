"""A nested log gives the same result as the flat table of its elements."""

import random

import pyarrow as pa
import pytest

import freqpairs
from tests.io.formats import pairs_of, write

FIELDS = "item", "at", "kind", "shop"
TIMES = {"time_col": "events.at", "time_unit": "s"}
KINDS = {"event_col": "events.kind", "from_": "view", "to": "buy"}
QUESTIONS = [
    {"where": "events.kind = 'view'"},
    {"where": "events.kind = 'view' AND events.item <> 'a' AND visit > 5"},
    {"where": "visit > 5", "ordered": True, **TIMES},
    {"where": "events.kind <> 'cart' OR visit < 9", "segment_col": "events.shop"},
    {"within": "20s", "since": "1970-01-01 00:00:10", **TIMES, **KINDS},
    {"basket_col": "user", "session_gap": "3s", **TIMES, **KINDS},
    {"basket_col": ["user", "events.shop"], "last": "30s", **TIMES},
]


def visits():
    choices = random.Random(3)

    def event():
        kind = choices.choice(["view", "view", "buy", "cart", None])
        values = choices.choice([*"abcdef", None]), choices.randrange(100), kind, choices.choice("xy")
        return dict(zip(FIELDS, values, strict=True))

    lists = [[event() for _ in range(choices.randrange(8))] if visit % 11 else None for visit in range(1, 151)]
    return [{"visit": visit, "user": visit % 7, "events": events} for visit, events in enumerate(lists)]


def rules_of(data, **options):
    result = freqpairs.rules(data, min_count=1, **options)
    return sorted(tuple(row.values()) for row in result.to_arrow().to_pylist())


def answer_of_flat_table(question):
    rows = [
        {"visit": each["visit"], "user": each["user"]} | event for each in visits() for event in each["events"] or []
    ]

    def flat(value):
        if isinstance(value, list):
            return list(map(flat, value))
        return value.replace("events.", "") if isinstance(value, str) else value

    options = {"basket_col": "visit"} | {name: flat(value) for name, value in question.items()}
    answer = rules_of(pa.Table.from_pylist(rows), item_col="item", **options)
    assert answer
    return answer


@pytest.mark.parametrize("question", QUESTIONS)
def test_files_and_frames(tmp_path, question):
    table = pa.Table.from_pylist(visits())
    files = [write(tmp_path / "in.json", table), write(tmp_path / "in.parquet", table, row_group_size=16)]
    chunked = pa.concat_tables([table.slice(0, 33), table.slice(33)])
    expected = answer_of_flat_table(question)
    for data in *files, chunked, table.to_pandas():
        assert rules_of(data, item_col="events.item", task_memory="16k", partitions=2, **question) == expected


@pytest.mark.parametrize("question", [QUESTIONS[1], QUESTIONS[4], {"where": "soundex(events.kind) = 'V000'"}])
def test_a_spark_dataframe(spark, tmp_path, question):
    frame = spark.read.parquet(str(write(tmp_path / "in.parquet", pa.Table.from_pylist(visits()))))
    assert rules_of(frame, item_col="events.item", **question) == answer_of_flat_table(question)


def test_lists_inside_lists_and_structs(backend, source):
    def order(number, **quantities):
        return {"id": number, "lines": [{"sku": sku, "n": n} for sku, n in quantities.items()]}

    shops = [{"orders": [order(1, a=1, b=1, c=0), order(2, d=1)]}, {"orders": [order(3), order(4, a=1, b=2)]}, None]
    table = source(pa.table({"shop": shops}))
    options = {"item_col": "shop.orders.lines.sku", "where": "shop.orders.lines.n > 0", "min_count": 1}
    assert pairs_of(freqpairs.mine(table, **options)) == {("a", "b"): 2, ("a", "d"): 1, ("b", "d"): 1}
    assert pairs_of(freqpairs.mine(table, basket_col="shop.orders.id", **options)) == {("a", "b"): 2}


def test_fill_down_and_the_item_separator_reach_the_fields():
    lines = [{"order": 1, "skus": "a,b"}, {"order": None, "skus": "c"}, {"order": 2, "skus": "a,b"}]
    options = {"item_col": "lines.skus", "item_separator": ",", "min_count": 1}
    table = pa.table({"lines": [lines]})
    assert set(pairs_of(freqpairs.mine(table, **options)).values()) == {1}
    result = freqpairs.mine(table, basket_col="lines.order", fill_down="lines.order", **options)
    assert pairs_of(result) == {("a", "b"): 2, ("a", "c"): 1, ("b", "c"): 1}


def test_what_does_not_belong_to_the_item_is_refused():
    table = pa.Table.from_pylist(visits())
    table = table.append_column("others", table["events"])
    for options, words in [
        ({"segment_col": "others.shop"}, "must hold plain ones"),
        ({"where": "size(events) > 1 AND events.kind = 'view'"}, "both the whole list"),
        ({"time_col": "visit", "time_unit": "s", "ordered": True}, "needs basket_col"),
    ]:
        with pytest.raises(freqpairs.UsageError, match=words):
            rules_of(table, item_col="events.item", **options)
