"""Formats, and publishing whole or not at all."""

import json
import os
import re
import struct
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from freqpairs.backends.paths import LocalPath
from freqpairs.io.output import write
from freqpairs.io.output.publish import Destination
from freqpairs.spark.remote_files import escape_glob
from tests import naive
from tests.platforms import needs_links

ODD = [
    'a, "b"',
    "two\nlines",
    "back\\slash",
    " 茶 ",
    "cr\rlf",
    "#1",
    "NA",
    "-5",
    "+1.5e3",
    "=1+1",
    "@x",
    "'quoted",
    "-2+3",
]
ESCAPED = {"=1+1", "@x", "'quoted", "-2+3"}


@pytest.fixture
def baskets(save):
    return save("in/b.dat", "a b\na b c\n")


def siblings(folder):
    return sorted(path.name for path in folder.parent.iterdir())


@pytest.mark.parametrize(("format", "verbatim"), [("parquet", False), ("json", False), ("csv", True), ("csv", False)])
def test_items_survive_a_round_trip(cli, save, format, verbatim):
    path = save("b.json", json.dumps({"items": ODD}))
    run = cli("mine", path, "--min-count", 1, "--output-format", format, *["--csv-verbatim"] * verbatim)
    escapes = format == "csv" and not verbatim
    written = {row[column] for row in run.rows for column in ("item_a", "item_b")}
    assert written == {f"'{item}" if escapes and item in ESCAPED else item for item in ODD}
    assert run.summary["output"].get("csv_escaped_cells", 0) == escapes * len(ESCAPED) * (len(ODD) - 1)
    assert ("--csv-verbatim" in run.err) == escapes


@pytest.mark.parametrize("format", ["parquet", "csv"])
def test_a_single_file_is_sorted(cli, save, format):
    baskets = naive.as_text(naive.random_baskets(2))
    path = save("b.dat", naive.as_lines(baskets))
    run = cli("mine", path, "--min-count", 2, "--partitions", 3, "--single-file", "--output-format", format)
    assert len(run.summary["output"]["files"]) == 1
    assert list(run.pairs) == list(naive.top_pairs(naive.pair_counts(baskets, 2), 10**6))


@pytest.mark.parametrize("format", ["csv", "json"])
def test_times_keep_their_microseconds(cli, tmp_path, format):
    pq.write_table(pa.table({"items": pa.array([[1, 8]], pa.list_(pa.timestamp("us")))}), tmp_path / "b.parquet")
    run = cli("mine", tmp_path / "b.parquet", "--top", 1, "--output-format", format)
    assert list(run.pairs) == [("1970-01-01T00:00:00.000001", "1970-01-01T00:00:00.000008")]


@pytest.mark.parametrize("options", [[], ["--single-file"]])
def test_dots_and_colons_in_names(cli, save, tmp_path, options):
    layout = "--basket-col", "o", "--item-col", "i", "--segment-col", "Shop.Name"
    path, out = save("b.csv", "o,i,Shop.Name\n1,a,x\n1,b,x\n"), tmp_path / "02:30:00" / "2026-03-01T02:30:00+00:00"
    for _ in range(2):
        run = cli("mine", path, *layout, "--top", 1, "--overwrite", *options, output=out)
        assert [row["Shop.Name"] for row in run.rows] == ["x"]


def test_json_has_no_infinities(cli, baskets):
    run = cli("rules", baskets, "--min-count", 2, "--measures", "conviction,odds_ratio", "--output-format", "json")
    assert [(row["conviction"], row["odds_ratio"]) for row in run.rows] == [(None, None)] * 2


def test_an_empty_result_is_a_data_set(cli, spark, baskets):
    run = cli("mine", baskets, "--min-count", 9)
    assert spark.read.parquet(str(run.folder)).columns[:3] == ["item_a", "item_b", "pair_count"]
    assert run.rows == []
    assert "--min-count 2 would find" in run.err


@pytest.mark.parametrize("place", ["", "viewfs://elsewhere"])
def test_overwrite(cli, spark, baskets, tmp_path, place):
    out = tmp_path / "results" / "my [pairs]"
    assert cli("mine", baskets, "--min-count", 1, output=f"{place}{out}").status == 0
    assert "--overwrite" in cli("mine", baskets, "--min-count", 2, output=f"{place}{out}").err
    for guard in (["--min-baskets", 3], ["--max-pairs", 2]):
        run = cli("mine", baskets, "--min-count", 1, "--overwrite", *guard, output=out)
        assert run.status == 2 and guard[0] in run.err
    assert freqpairs.read_summary((out / "_summary.json").read_text()).pairs == 3
    assert cli("mine", baskets, "--min-count", 2, "--overwrite", output=f"{place}{out}").status == 0
    assert [row[:3] for row in spark.read.parquet(escape_glob(str(out))).collect()] == [("a", "b", 2)]
    assert siblings(out) == [out.name]


def test_other_files_are_never_touched(cli, baskets, save):
    result = cli("mine", baskets, "--min-count", 1).folder
    (result / "notes.txt").write_text("mine")
    others = [
        result,
        save("data/part-0.parquet", "x").parent,
        save("other/_summary.json", "{}").parent,
        save("file", "x"),
    ]
    for out in others:
        before = {path: path.read_bytes() for path in out.rglob("*")}
        run = cli("mine", baskets, "--min-count", 1, "--overwrite", output=out)
        assert run.status == 2 and "count items" not in run.err
        assert {path: path.read_bytes() for path in out.rglob("*")} == before
    cli("mine", baskets, "--top", 1, output=others[-1] / "below").refused("cannot write")


def test_a_result_that_was_looked_at_in_finder_can_be_replaced(cli, baskets):
    out = cli("mine", baskets, "--top", 1).folder
    (out / ".DS_Store").write_bytes(b"view")
    assert len(cli("mine", baskets, "--top", 2, "--overwrite", output=out).rows) == 2


@needs_links
def test_output_must_not_overlap_the_input(cli, baskets, tmp_path):
    (tmp_path / "link").symlink_to(baskets.parent)
    for given, out in [("in", "in/out"), ("in/*", "in/out"), ("in", "link/out")]:
        cli("mine", tmp_path / given, "--top", 1, output=tmp_path / out).refused("overlaps")
    assert "overlaps" in cli("mine", baskets, "--top", 1, "--overwrite", output=tmp_path).err
    assert cli("mine", tmp_path / "in/*.dat", "--top", 1, output=tmp_path / "in/out").status == 0


def test_a_library_write_does_not_replace_its_own_input(cli, spark, baskets):
    out = cli("mine", baskets, "--min-count", 1).folder
    result = freqpairs.mine(spark.read.parquet(str(out)), basket_col="item_a", item_col="item_b", top=1)
    with result, pytest.raises(freqpairs.UsageError, match="overlaps"):
        result.write(out, overwrite=True)


def test_output_must_not_lie_in_the_folder_of_the_table(cli, spark, tmp_path):
    spark.createDataFrame([(["a", "b"],)], "items array<string>").write.saveAsTable("kept", path=f"{tmp_path}/kept")
    spark.sql("CREATE TEMPORARY VIEW of_kept AS SELECT * FROM kept")
    for name in ("kept", "of_kept"):
        cli("mine", "--table", name, "--top", 1, output=tmp_path / "kept" / "pairs").refused("overlaps")
    spark.sql("DROP TABLE kept")


def access_of(path):
    status, names = path.stat(), [name for name in os.listxattr(path) if "acl" in name]
    return status.st_mode, status.st_gid, {name: os.getxattr(path, name) for name in names}


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux")
@pytest.mark.parametrize("with_acl", [False, True])
def test_a_private_folder_stays_private(cli, backend, baskets, tmp_path, monkeypatch, with_acl):
    out, drafts, write_rows = tmp_path / "out", [], write.write_rows
    out.mkdir(0o700)
    os.chown(out, -1, 4321 if os.geteuid() == 0 else os.getgroups()[-1])
    if with_acl:  # the owner, the user 1234 who may read, the group, the mask and the others
        entries = (1, 7, -1), (2, 5, 1234), (4, 0, -1), (16, 5, -1), (32, 0, -1)
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
        try:
            os.setxattr(out, "system.posix_acl_access", acl)
        except OSError:
            pytest.skip("this disk has no ACLs")
    before = access_of(out)

    def noted(rows, folder, *rest):
        drafts.append(access_of(Path(folder.local)))
        return write_rows(rows, folder, *rest)

    monkeypatch.setattr("freqpairs.pipeline.publishing.write_rows", noted)
    assert cli("mine", baskets, "--min-count", 1, output=out).summary["pairs"] == 3
    for part in out.glob("part-*"):
        part.chmod(0o600)
    assert cli("mine", baskets, "--min-count", 2, "--overwrite", output=out).summary["pairs"] == 1
    assert [*drafts, access_of(out)] == [before] * 3
    assert {path.stat().st_mode & 0o777 for path in out.iterdir()} == {0o600}


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_a_part_that_stays_on_an_executors_own_disk_is_missed(cli, backend, save, tmp_path, monkeypatch, format):
    own_disk, write_part = str(save("own/file", "").parent), write._write_part

    def astray(folder, encoder, schema, number, tables):
        return write_part(own_disk if number == 1 else folder, encoder, schema, number, tables)

    monkeypatch.setattr(write, "_write_part", astray)
    path = save("b.dat", naive.as_lines(naive.random_baskets(2)))
    run = cli("mine", path, "--min-count", 1, "--partitions", 3, "--output-format", format)
    assert list(tmp_path.glob(f"own/.part-00001.{format}.*"))
    assert (run.status, list(run.folder.parent.iterdir())) == (1, [])
    assert "rows arrived, so the executors do not share" in run.err


def test_the_next_run_restores_a_result_that_was_set_aside(cli, baskets):
    out = cli("mine", baskets, "--min-count", 1).folder
    out.rename(out.with_name(".out.freqpairs-old-dead"))
    out.with_name(".out.freqpairs-new-dead").mkdir()
    failed = cli("mine", baskets, "--min-count", 2, "--overwrite", "--min-baskets", 99, output=out)
    assert (failed.status, json.loads((out / "_summary.json").read_text())["pairs"]) == (2, 3)
    assert cli("mine", baskets, "--min-count", 2, "--overwrite", output=out).summary["pairs"] == 1
    assert siblings(out) == ["out"]


def test_of_two_runs_one_wins(cli, baskets, tmp_path):
    out = tmp_path / "results" / "out"
    with (
        pytest.raises(freqpairs.RunError, match="another run"),
        Destination(LocalPath(str(out)), [], overwrite=True).draft() as slow,
    ):
        assert cli("mine", baskets, "--min-count", 2, output=out).status == 0
        (slow / "part-slow").write(b"")
    assert not (out / "part-slow").exists()
    assert siblings(out) == ["out"]


def test_a_run_that_loses_the_last_rename_leaves_the_winner_whole(cli, baskets, tmp_path, monkeypatch):
    winner, out = cli("mine", baskets, "--min-count", 2).folder, tmp_path / "results" / "out"
    names, rename = sorted(os.listdir(winner)), LocalPath.rename

    def overtaken(self, target):
        if target.local == str(out) and winner.exists():
            winner.rename(out)
        return rename(self, target)

    monkeypatch.setattr(LocalPath, "rename", overtaken)
    assert cli("mine", baskets, "--min-count", 1, output=out).status == 1
    assert (sorted(os.listdir(out)), siblings(out)) == (names, ["out"])


def test_a_catalog_table_as_output(cli, spark, save):
    path, table = save("it's ${x} \\.dat", "a b\na b c\n"), ("--output-table", "default.found")
    assert cli("mine", path, "--min-count", 1, *table, output=False).status == 0
    assert "--overwrite" in cli("mine", path, "--min-count", 2, *table, output=False).err
    spark.sql("ALTER TABLE found RENAME TO found__freqpairs_old")  # as a killed run leaves it
    assert "--overwrite" in cli("mine", path, "--min-count", 2, *table, output=False).err
    assert cli("mine", path, "--min-count", 2, *table, "--overwrite", output=False).status == 0
    assert [row[:3] for row in spark.table("found").collect()] == [("a", "b", 2)]
    stored = spark.sql("SHOW TBLPROPERTIES found ('freqpairs.summary')").first()["value"]
    assert freqpairs.read_summary(stored).input["name"] == str(path)
    assert [each.name for each in spark.catalog.listTables() if re.match("found", each.name)] == ["found"]
    again = "mine", "--table", "Found", "--basket-col", "item_a", "--item-col", "item_b", "--top", 1, "--overwrite"
    cli(*again, *table, output=False).refused("is the input")
    cli(*again, "--output-table", "`my-pairs`", output=False).refused("letters")
    spark.range(1).write.saveAsTable("precious")
    assert cli("mine", path, "--top", 1, "--output-table", "precious", "--overwrite", output=False).status == 2
    assert spark.table("precious").columns == ["id"]


def test_a_stored_summary_of_format_1_opens_whole():
    text = Path(__file__).with_name("summary_format_1.json").read_text()
    summary = json.loads(freqpairs.read_summary(text).to_json())
    assert json.loads(text).items() <= summary.items()
