"""A file means the same on another filesystem as on a mounted disk."""

import gzip
import json
import zipfile

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from pyarrow import feather, orc

from freqpairs.spark.classic import internals
from freqpairs.spark.classic.backend import ClassicBackend
from freqpairs.spark.reading import spans
from tests import naive

BASKETS = naive.as_text(naive.random_baskets(3, count=400))
LINES = naive.as_lines(BASKETS)
ROWS = pa.Table.from_pylist([{"basket": at, "item": item} for at, basket in enumerate(BASKETS) for item in basket])
CSV = "basket,item\n" + "".join(f"{row['basket']},{row['item']}\n" for row in ROWS.to_pylist())
JSON = [json.dumps({"items": basket}) for basket in BASKETS]
KEYED = "--basket-col", "basket", "--item-col", "item"


def zipped(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("b.csv", CSV)


def with_keys(kind):
    return ROWS.set_column(0, "basket", pc.multiply(ROWS["basket"], 1000).cast(kind))


FILES = {
    "b.dat": (LINES.encode(), ()),
    "b.dat.gz": (gzip.compress(LINES.encode()), ()),
    "b.dat.zst": (pa.compress(LINES.encode(), "zstd", asbytes=True), ()),
    "b.csv": (CSV.replace("\n", "\r\n").encode(), KEYED),
    "b.zip": (zipped, KEYED),
    "utf-16.csv": (CSV.encode("utf-16"), (*KEYED, "--encoding", "utf-16")),
    "b.jsonl": ("\n".join(JSON).encode(), ()),
    "array.json": (f"[{','.join(JSON)}]".encode(), ()),
    "b.feather": (lambda path: feather.write_feather(ROWS, path, chunksize=500), KEYED),
    "b.orc": (lambda path: orc.write_table(ROWS, path), KEYED),
    "nanoseconds.parquet": (
        lambda path: pq.write_table(with_keys(pa.timestamp("ns")), path, row_group_size=500),
        KEYED,
    ),
    "microseconds.parquet": (lambda path: pq.write_table(with_keys(pa.timestamp("us")), path), KEYED),
    "unsigned.parquet": (lambda path: pq.write_table(with_keys(pa.uint64()), path, row_group_size=500), KEYED),
}


@pytest.fixture
def place():
    return "viewfs://elsewhere"


def fetch_by(route, monkeypatch):
    """Classic Spark streams spans of plain text and Parquet. Any other file crosses whole, or as lines or rows."""
    monkeypatch.setattr(spans, "RECORD_BYTES", 64)
    if route != "spans":
        monkeypatch.setattr(ClassicBackend, "reads_records", False)
    if route == "lines or rows":
        monkeypatch.setattr("freqpairs.spark.reading.files.WHOLE_SHARE_OF_TASK", 0)


@pytest.fixture
def streamed(monkeypatch):
    """The file, position and number of records of each span that Spark was asked for."""
    asked, records_of = [], ClassicBackend.records_of

    def noted(backend, runs, record_bytes):
        asked.extend(runs)
        return records_of(backend, runs, record_bytes)

    fetch_by("spans", monkeypatch)
    monkeypatch.setattr(ClassicBackend, "records_of", noted)
    return asked


def same_both_ways(cli, place, path, *options):
    here, there = (cli("mine", f"{each}{path}", "--min-count", 2, *options) for each in ("", place))
    assert sorted(there.rows, key=repr) == sorted(here.rows, key=repr)
    assert [there.summary[key] for key in ("baskets", "left_out")] == [
        here.summary["baskets"],
        here.summary["left_out"],
    ]
    assert there.summary["backend"] != "local"
    return there


def saved(name, folder):
    content, options = FILES[name]
    content(folder / name) if callable(content) else (folder / name).write_bytes(content)
    return folder / name, *options


@pytest.mark.parametrize("route", ["whole", "lines or rows"])
@pytest.mark.parametrize("name", FILES)
def test_every_format(cli, tmp_path, place, monkeypatch, route, name):
    fetch_by(route, monkeypatch)
    assert same_both_ways(cli, place, *saved(name, tmp_path), "--partitions", 2).pairs == naive.pair_counts(BASKETS, 2)


@pytest.mark.parametrize("name", ["b.dat", "b.csv", "utf-16.csv", "b.jsonl", "array.json", "unsigned.parquet"])
def test_spans_of_each_format(cli, tmp_path, place, streamed, name):
    assert same_both_ways(cli, place, *saved(name, tmp_path), "--partitions", 3).pairs == naive.pair_counts(BASKETS, 2)
    assert streamed


def test_spans_where_a_line_is_longer_than_a_piece(cli, save, place, streamed, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(save("odd, [temp] 50%/file", "").parent))
    long = " ".join(["a", "b"] * 5000)
    run = same_both_ways(cli, place, save("b.dat", f"a c\n{long}\nb a"), "--lines", "--partitions", 4)
    assert (run.pairs, [count for _, _, count in streamed]) == ({("a", "b"): 2}, [20_004 // 64, 0, 0, 0])


def test_spans_leave_out_pruned_row_groups(cli, tmp_path, place, streamed):
    pq.write_table(ROWS, path := tmp_path / "b.parquet", row_group_size=100)
    run = same_both_ways(cli, place, path, *KEYED, "--where", "basket BETWEEN 200 AND 249")
    assert run.pairs == naive.pair_counts(BASKETS[200:250], 2)
    assert 0 < sum(count for _, _, count in streamed) * 64 < path.stat().st_size / 4


@pytest.mark.parametrize("change", [lambda text: text.replace("i", "j"), lambda text: text[:1000]], ids=["new", "cut"])
def test_a_file_that_changes_before_its_span_is_read(cli, save, place, streamed, monkeypatch, change):
    path, records_of = save("b.dat", LINES), ClassicBackend.records_of
    monkeypatch.setattr(ClassicBackend, "records_of", lambda *it: path.write_text(change(LINES)) and records_of(*it))
    run = cli("mine", f"{place}{path}", "--min-count", 2)
    assert (run.status, run.folder.exists()) == (1, False)
    assert "changed while it was being mined" in run.err or "EOFException" in run.err


def test_a_file_that_grows_after_it_was_listed(cli, save, place, streamed, monkeypatch):
    path, opened = save("b.dat", LINES), spans.opened
    monkeypatch.setattr(spans, "opened", lambda *given: path.write_text(f"i1 {LINES}") and opened(*given))
    run = cli("mine", f"{place}{path}", "--min-count", 2)
    assert (run.status, "changed while it was being mined" in run.err) == (1, True)


def test_without_the_private_way_to_spans_the_public_one_serves(cli, tmp_path, place, streamed, monkeypatch):
    java_class = internals.java_class
    monkeypatch.setattr(internals, "java_class", lambda context, name: java_class(context, name.replace("New", "No")))
    assert same_both_ways(cli, place, *saved("b.csv", tmp_path)).pairs == naive.pair_counts(BASKETS, 2)
    assert streamed


@pytest.mark.parametrize("route", ["spans", "whole", "lines or rows"])
def test_partition_folders_are_text(cli, tmp_path, place, monkeypatch, route):
    fetch_by(route, monkeypatch)
    for shop in ("007", "7", "a%2Fb c", "other"):
        (tmp_path / f"shop={shop}").mkdir()
        pq.write_table(ROWS, tmp_path / f"shop={shop}" / "b.parquet")
    options = *KEYED, "--segment-col", "shop", "--where", "shop <> 'other' AND item <> 'i5'", "--partitions", 2
    assert {row["shop"] for row in same_both_ways(cli, place, tmp_path, *options).rows} == {"007", "7", "a/b c"}
