"""`--output-file` and `write_file`, and the names that `--output` refuses."""

import csv
import errno
import io
import json
import os
import random
import stat

import pyarrow.parquet as pq
import pytest

import freqpairs
from freqpairs.errors import UsageError
from freqpairs.io.output import write
from tests import naive

BASKETS = [random.Random(seed).sample("abcdefghijklmno", 4) for seed in range(60)]


@pytest.fixture
def baskets(save):
    return save("in/b.dat", "".join(" ".join(basket) + "\n" for basket in BASKETS))


@pytest.fixture
def mine(cli, baskets):
    return lambda *options: cli("mine", baskets, "--min-count", 1, *options, output=False)


def expected():
    counts = naive.pair_counts(BASKETS)
    return sorted(((a, b, count) for (a, b), count in counts.items()), key=lambda row: (-row[2], row))


def pairs_in(content, format):
    if format == "parquet":
        rows = pq.read_table(io.BytesIO(content)).to_pylist()
    elif format == "csv":
        rows = csv.DictReader(io.StringIO(content.decode()))
    else:
        rows = map(json.loads, content.splitlines())
    return [(row["item_a"], row["item_b"], int(row["pair_count"])) for row in rows]


def assert_refused(run, *words):
    assert run.status == 2, run.err
    assert [word for word in words if word not in run.err] == [], run.err


@pytest.mark.parametrize(
    ("name", "options", "format"),
    [
        ("pairs.CSV", [], "csv"),
        ("pairs.jsonl", [], "json"),
        ("pairs.json", [], "json"),
        ("new/folder/pairs.parquet", [], "parquet"),
        ("pairs.txt", ["--output-format", "csv"], "csv"),
        ("pairs", ["--output-format", "parquet"], "parquet"),
    ],
)
def test_one_sorted_file(mine, tmp_path, monkeypatch, name, options, format):
    monkeypatch.setattr(write, "_SLICE_ROWS", 7)  # Many slices must come back from the threads in order.
    file = tmp_path / "out" / name
    run = mine("--output-file", file, "--partitions", 3, *options)
    assert (run.status, run.out) == (0, ""), run.err
    assert pairs_in(file.read_bytes(), format) == expected()
    assert list(file.parent.iterdir()) == [file]


def test_standard_output_and_a_file_on_each_backend(mine, tmp_path, backend):
    assert pairs_in(mine("--output-file", "-").out.encode(), "csv") == expected()
    assert mine("--output-file", tmp_path / "pairs.jsonl").status == 0
    assert pairs_in((tmp_path / "pairs.jsonl").read_bytes(), "json") == expected()


def test_standard_output_gets_nothing_from_a_run_that_fails(mine, monkeypatch):
    def fail(lines):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(write, "spans_of", fail)  # The header has been written by then.
    run = mine("--output-file", "-")
    assert (run.status, run.out) == (1, "")


def test_no_pairs_give_a_header(cli, baskets):
    run = cli("mine", baskets, "--min-count", 99, "--output-file", "-", output=False)
    assert run.out.startswith("item_a,item_b,") and run.out.count("\n") == 1


def test_formulas_are_escaped(cli, save):
    arguments = "mine", save("b.dat", "=x y\n"), "--min-count", 1, "--output-file", "-"
    escaped = cli(*arguments, output=False)
    assert "\n'=x,y," in escaped.out and "--csv-verbatim" in escaped.err
    assert "\n=x,y," in cli(*arguments, "--csv-verbatim", output=False).out


@pytest.mark.skipif(os.name != "posix", reason="needs modes and links")
def test_replacing_needs_overwrite_and_keeps_access(mine, save, tmp_path):
    file = save("out/pairs.csv", "old")
    file.chmod(0o640)
    link = tmp_path / "link.csv"
    link.symlink_to(file)
    assert_refused(mine("--output-file", link), "--overwrite")
    assert file.read_text() == "old"
    assert mine("--output-file", link, "--overwrite").status == 0
    assert pairs_in(file.read_bytes(), "csv") == expected()
    assert link.is_symlink() and stat.S_IMODE(file.stat().st_mode) == 0o640


def test_a_failed_write_keeps_the_old_file(mine, save, monkeypatch):
    def fail(lines):
        raise OSError(errno.ENOSPC, "No space left on device")

    file = save("out/pairs.csv", "old")
    monkeypatch.setattr(write, "spans_of", fail)
    run = mine("--output-file", file, "--overwrite")
    assert run.status == 1 and "No space left" in run.err
    assert (file.read_text(), list(file.parent.iterdir())) == ("old", [file])


@pytest.mark.skipif(os.name != "posix", reason="Windows deletes no file that is open")
def test_of_two_runs_the_first_to_finish_wins(mine, tmp_path, monkeypatch):
    file = tmp_path / "out/pairs.csv"
    spans_of = write.spans_of

    def after_another_run(lines):
        monkeypatch.setattr(write, "spans_of", spans_of)
        freqpairs.mine(tmp_path / "in", top=1).write_file(file)
        return spans_of(lines)

    monkeypatch.setattr(write, "spans_of", after_another_run)
    run = mine("--output-file", file, "--overwrite")
    assert run.status == 1 and "another run" in run.err
    assert (pairs_in(file.read_bytes(), "csv"), list(file.parent.iterdir())) == (expected()[:1], [file])


def test_never_the_input(cli, save, tmp_path):
    orders = save("in/orders.csv", "a,b\na,b,c\n")
    labels = save("labels.csv", "id,name\na,apple\n")
    for location, file in [
        (orders, orders),
        (orders, labels),
        (orders.parent, orders.parent / "pairs.csv"),
        (orders.parent / "*.csv", orders.parent / "pairs.csv"),
    ]:
        options = "--min-count", 1, "--labels", labels, "--output-file", file, "--overwrite"
        assert_refused(cli("mine", location, *options, output=False), "overlaps the input")
    assert orders.read_text() == "a,b\na,b,c\n"


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--output out.csv", ["--output-file", "--output-format csv"]),
        ("--output out.parquet/ --output-format json", ["--output-file"]),
        ("--output out.xlsx", ["--output-file"]),
        ("--output -", ["--output-file"]),
        ("--output-file out", ["--output-format"]),
        ("--output-file out.csv.gz", ["gz"]),
        ("--output-file out.csv --output-format parquet", ["contradicts"]),
        ("--output-file . --output-format csv", ["overlaps"]),
        ("--output-file new/ --output-format csv", ["is a folder"]),
        ("--output-file s3a://bucket/out.csv", ["--single-file"]),
        ("--output-file out.csv --output out", ["do not go together"]),
        ("--output-file - --show 3", ["--show"]),
        ("--output-file out.csv --report out.csv", ["same file"]),
    ],
)
def test_refused_names(mine, tmp_path, monkeypatch, options, words):
    monkeypatch.chdir(tmp_path)
    assert_refused(mine(*options.split()), *words)
    assert os.listdir(tmp_path) == ["in"]


def test_a_folder_may_be_named_after_its_format(mine, tmp_path):
    assert mine("--output", tmp_path / "a.parquet").status == 0
    assert mine("--output", tmp_path / "b.csv", "--output-format", "csv").status == 0


def test_the_library(baskets, tmp_path):
    result = freqpairs.mine(baskets, min_count=1)
    file = tmp_path / "pairs.csv"
    result.write_file(file)
    assert pairs_in(file.read_bytes(), "csv") == expected()
    with pytest.raises(UsageError, match="Give overwrite"):
        result.write_file(file)
    with pytest.raises(UsageError, match="use write_file"):
        result.write(tmp_path / "other.csv")

    result.write(tmp_path / "stored")
    stored = freqpairs.load(tmp_path / "stored")
    stored.write_file(file, overwrite=True)
    assert pairs_in(file.read_bytes(), "csv") == expected()
    with pytest.raises(UsageError, match="overlaps"):
        stored.write_file(tmp_path / "stored/part-00000.parquet", overwrite=True)
