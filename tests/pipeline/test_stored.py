"""Stored results.

Those in `format_1` were written from `orders.jsonl` by the first release, and those in `release_0_2_0` by that release.
They must never change.
"""

import datetime
import json
import math
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from tests.analysis.report.pages import data_of
from tests.platforms import not_on_windows

HERE = Path(__file__).parent
ORDERS = HERE / "orders.jsonl"
FORMATS = "parquet", "csv", "json"
LISTS = {"item_col": "items", "segment_col": "shop", "rank_by": "conviction", "min_count": 1}


def as_text(table, *names):
    rows = [row | {name: row[name] and str(row[name]) for name in names} for row in table.to_pylist()]
    return sorted(rows, key=str)


@pytest.mark.parametrize("format", FORMATS)
def test_results_of_the_first_release(format):
    lists, pairs = (freqpairs.load(HERE / f"format_1/{command}-{format}") for command in ("recommend", "mine"))
    untyped = format == "csv"
    fresh = freqpairs.recommend(ORDERS, **LISTS)
    assert as_text(lists.recommendations) == as_text(fresh.recommendations, *["shop"] * untyped)
    mined = freqpairs.mine(ORDERS, item_col="ids", measures="conviction", min_count=1).pairs
    assert as_text(pairs.pairs) == as_text(mined, *["item_a", "item_b"] * untyped)
    carts = pa.table({"cart": [1, 2], "shop": [1, None], "item": ["=1+1", "@x"]})
    answers = [each.suggest(carts, basket_col="cart", item_col="item") for each in (lists, fresh)]
    assert answers[0] == answers[1] and answers[0]["item"][0].as_py() == "'tis"


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [{}, {"fill": "popular", "measures": "all"}, {"fill": "popular", "nested": True}])
def test_lists_come_back_as_they_were(tmp_path, format, shape):
    labels = pa.table({"id": ["7", "NA"], "name": ["+seven", "null"]})
    result = freqpairs.recommend(ORDERS, labels=labels, **LISTS | shape | {"segment_col": None})
    result.write(tmp_path / "one", output_format=format)
    loaded = freqpairs.load(tmp_path / "one")
    assert loaded.recommendations == result.recommendations
    loaded.write(tmp_path / "two", output_format="csv", csv_verbatim=True)
    assert freqpairs.load(tmp_path / "two").to_arrow() == result.to_arrow()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "items",
    [
        [10, 9],
        [0.1, 1e15],
        [True, False],
        [Decimal("1.50"), Decimal("-2.25")],
        [b"\xff", b"=a"],
        [datetime.date(2026, 1, day) for day in (1, 2)],
        pytest.param(
            [datetime.datetime(2026, 1, 1, 0, 0, 0, micro, datetime.UTC) for micro in (1, 2)],
            marks=not_on_windows("Arrow spells times with a zone through Windows' ICU library, which Wine lacks"),
        ),
    ],
)
def test_items_keep_their_types(tmp_path, format, items):
    result = freqpairs.rules(pa.table({"items": [items]}), min_count=1)
    result.write(tmp_path / "out", output_format=format)
    assert freqpairs.load(tmp_path / "out").rules == result.rules


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("kind", "items"),
    [
        (pa.decimal128(38), [10**38 - 1, 1 - 10**38, 10**37 + 1, 2**64, 2**64 - 1, -(2**63) - 1, 7]),
        (pa.float64(), [math.inf, -math.inf, 2.0**53 - 1, 1.0, -1.0]),
        (pa.float32(), [math.inf, -math.inf, 1.0]),
    ],
)
def test_extreme_items_and_segments_come_back(tmp_path, format, nested, kind, items):
    table = pa.table({"items": pa.array([items] * 2, pa.list_(kind)), "shop": pa.array(items[:2], kind)})
    result = freqpairs.recommend(table, segment_col="shop", min_count=1, rank_by="pair_count", nested=nested)
    result.write(tmp_path / "out", output_format=format)
    loaded = freqpairs.load(tmp_path / "out").recommendations
    assert (loaded, set(loaded["item"].to_pylist())) == (result.recommendations, set(items))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("name", ["mine", "rules", "recommend", "nested", "long-ids", "suggest", "evaluate", "profile"])
def test_results_of_release_0_2_0_open_whole(name, format):
    """Each must give the rows of its Parquet twin as PyArrow reads them, and every field of its summary."""
    folder = HERE / f"release_0_2_0/{name}-{format}"
    loaded, expected = freqpairs.load(folder), pq.read_table(HERE / f"release_0_2_0/{name}-parquet")
    rows = loaded.to_arrow()
    assert len(expected) > 0 and rows.schema == expected.schema
    assert as_text(rows) == as_text(expected)
    stored, summary = json.loads((folder / "_summary.json").read_text()), json.loads(loaded.summary.to_json())
    for option in ("output_format", "single_file"):  # which are not passed on to what is written from it
        stored["options"].pop(option, None)
    assert stored.items() <= summary.items()


@pytest.mark.parametrize("format", FORMATS)
def test_empty_results_and_profiles(cli, format):
    options = ORDERS, "--item-col", "ids", "--output-format", format
    empty = freqpairs.load(cli("mine", *options, "--min-count", 9).folder)
    assert (len(empty.pairs), empty.pairs["item_a"].type) == (0, pa.int64())
    profile = freqpairs.load(cli("profile", *options).folder)
    assert profile.thresholds == freqpairs.profile(ORDERS, item_col="ids").thresholds
    for lacking in ("items", "shape"):
        with pytest.raises(freqpairs.UsageError, match="stored"):
            getattr(profile, lacking)


@pytest.fixture
def lists(cli, save):
    path = save("b.dat", "a b\na b\na c\nb c\nb c\nb d\ne\n")
    options = "--min-count", 1, "--rank-by", "pair_count", "--per-item", 3, "--fill", "popular", "--nested"
    folder = cli("recommend", path, *options).folder
    path.unlink()
    return folder


@pytest.fixture
def carts(save):
    return (
        "--carts",
        save("carts.csv", "cart;sku\n01;a\n1;d\n01;b\n2;x\n;a\n"),
        "--basket-col",
        "cart",
        "--item-col",
        "sku",
    )


def test_suggest_and_report(cli, lists, carts, tmp_path, backend):
    run = cli("suggest", f"viewfs://elsewhere{lists}" if backend == "spark" else lists, *carts, "--per-cart", 2)
    expected = [("01", 1, "c", 3.0), ("01", 2, "d", 1.0), ("1", 1, "b", 1.0), ("1", 2, "a", None)]
    assert [tuple(row.values()) for row in freqpairs.load(run.folder).to_arrow().to_pylist()] == expected
    assert [run.summary[key] for key in ("command", "baskets", "left_out")] == ["suggest", 3, {"no_basket_key": 1}]
    report = cli("report", lists, "--report", tmp_path / "r.html", output=False)
    assert (report.status, report.out) == (0, "")
    assert data_of(tmp_path / "r.html")["columns"] == ["item", "rank", "partner", "pair_count", "score", "source"]


def test_load_on_spark(spark, lists):
    with freqpairs.load(lists, spark=spark) as result:
        assert result.recommendations.where("item = 'e'").first().partners == ["b", "a", "c"]


def test_a_stored_result_needs_no_spark(lists, carts):
    program = (
        "import sys; from freqpairs.cli import main; assert not main(sys.argv[1:]); assert 'pyspark' not in sys.modules"
    )
    done = subprocess.run([sys.executable, "-c", program, "suggest", lists, *carts], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()[1].split()) == (0, ["01", "1", "c", "3.0000"])


def test_refusals(cli, lists, carts, tmp_path):
    cli("suggest", tmp_path / "absent", *carts).refused("absent does not exist")
    cli("suggest", tmp_path, *carts).refused("no _summary.json")
    cli("suggest", carts[1], *carts).refused("carts.csv")
    cli("suggest", lists).refused("--carts")
    cli("suggest", lists, *carts[:2]).refused("--basket-col")
    cli("suggest", lists, *carts, "--min-count", 2).refused("--min-count belongs to")
    cli("suggest", HERE / "format_1/mine-csv", *carts).refused("a result of recommend")
    cli("report", lists, output=False).refused("--report")
    assert "overlaps" in cli("suggest", lists, *carts, "--overwrite", output=lists).err


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("damage", [Path.unlink, lambda part: part.write_bytes(part.read_bytes()[:100])])
def test_a_damaged_result_is_refused(tmp_path, format, damage):
    folder = shutil.copytree(HERE / f"format_1/mine-{format}", tmp_path / "result")
    damage(next(folder.glob("part-*")))
    with pytest.raises(freqpairs.UsageError, match="the result"):
        freqpairs.load(folder)


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("shape", [{}, {"nested": True, "fill": "popular"}])
def test_an_undefined_odds_ratio_does_not_come_back_infinite(tmp_path, format, shape):
    always, tricky = "in all: null", 'b\\", null'
    baskets = pa.table({"items": [[always, "a", tricky], [always, tricky], [always]]})
    result = freqpairs.recommend(baskets, min_count=1, rank_by="odds_ratio", measures="odds_ratio", **shape)
    assert result.head(2)["scores" if shape else "score"].to_pylist()[0] in (float("inf"), [float("inf"), None])
    result.write(tmp_path / "lists", output_format=format)
    assert freqpairs.load(tmp_path / "lists").recommendations == result.recommendations


def test_the_counts_tell_which_nulls_of_the_first_release_are_infinite(tmp_path):
    result = freqpairs.rules(pa.table({"items": [[*"abc"], [*"bc"], ["c"]]}), min_count=1, measures="odds_ratio")
    summary = json.loads(result.write(tmp_path / "old", output_format="json").to_json())
    del summary["output"]["checksums"]
    (tmp_path / "old/_summary.json").write_text(json.dumps(summary | {"columns": None}))
    for part in tmp_path.glob("old/part-*"):
        part.write_text(part.read_text().replace(" null", "null"))
    loaded = freqpairs.load(tmp_path / "old").rules
    assert (loaded, set(loaded["odds_ratio"].to_pylist())) == (result.rules, {None, float("inf")})
