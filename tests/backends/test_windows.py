"""What is particular to Windows: its paths, its open files and its access lists. `.ci/run` runs these under Wine."""

import os
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from freqpairs.backends import paths
from freqpairs.backends.paths import LocalPath

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="these are the ways of Windows")

SPELLINGS = {
    "backslashes": str,
    "slashes": Path.as_posix,
    "relative": os.path.relpath,
    "no drive": lambda path: str(path)[2:],
    "capitals": lambda path: str(path).upper(),
    "URL": lambda path: f"file:///{path.as_posix()}",
    "long form": lambda path: f"\\\\?\\{path}",
}


@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_of_a_path_names_the_same_files(cli, save, tmp_path, monkeypatch, spell):
    monkeypatch.chdir(tmp_path)
    save("in/one/köln.dat", "a b\n")
    save("in/two/LOUD.DAT", "c d\n")
    save("in/two/other.txt", "x y\n")
    run = cli("mine", spell(tmp_path / "in/*/*.dat"), "--top", 5, output=spell(tmp_path / "out"))
    assert run.status == 0, run.err
    assert freqpairs.load(tmp_path / "out").to_arrow()["item_a"].to_pylist() == ["a", "c"]
    for inside in "in/one/out", "in":
        run = cli("mine", tmp_path / "in/one", "--top", 5, "--overwrite", output=spell(tmp_path / inside))
        assert "overlaps the input" in run.err


@pytest.mark.parametrize("location", [r"\\server\share\a\b", "//server/share/a/b", "file:////server/share/a/b"])
def test_a_unc_path_keeps_its_server_and_share(location):
    path = LocalPath.of(location)
    assert path.local == LocalPath.of(path.uri).local == r"\\server\share\a\b"
    root = path.parent.parent
    assert root.local == root.parent.local == "\\\\server\\share\\"
    assert (root / "a").uri == path.parent.uri
    assert root.contains(path)


@pytest.mark.parametrize("option", ["--output", "--output-file"])
def test_an_open_result_is_kept_and_named_as_the_cause(cli, save, tmp_path, monkeypatch, option):
    monkeypatch.setattr(paths, "_WINDOWS_RENAME_PAUSES", [0.01])
    out = tmp_path / "results/out.csv"
    options = "--top", 1, "--overwrite", "--output-format", "csv", option, out
    assert cli("mine", save("old.dat", "a b\n"), *options, output=False).status == 0
    file = out if out.is_file() else next(out.glob("part-*"))
    if option == "--output":
        # Wine does rename a folder while a file in it is open, so Windows' refusal is played here.
        rename = os.rename

        def refuse(source, target):
            if Path(source) == out:
                raise PermissionError
            rename(source, target)

        monkeypatch.setattr(os, "rename", refuse)
    with file.open():
        run = cli("mine", save("new.dat", "c d\n"), *options, output=False)
    assert run.status == 1
    assert "close it in any other program" in run.err
    assert "a,b" in file.read_text()
    assert os.listdir(out.parent) == ["out.csv"]


def test_a_file_that_is_open_for_a_moment_is_replaced(cli, save, monkeypatch):
    out = save("out.csv", "earlier")
    scanner = out.open()
    monkeypatch.setattr(paths.time, "sleep", lambda _: scanner.close())
    assert (
        cli("mine", save("b.dat", "c d\n"), "--top", 1, "--overwrite", "--output-file", out, output=False).status == 0
    )
    assert "c,d" in out.read_text()


def test_nothing_stays_open_after_a_run(save, tmp_path):
    """Windows could otherwise not delete the input or replace the result."""

    table = tmp_path / "b.parquet"
    pq.write_table(pa.table({"items": [["a", "b"]]}), table)
    for path, format in (save("b.dat", "a b\n"), "csv"), (table, "parquet"):
        result = freqpairs.mine(path, top=1)
        result.write(tmp_path / "out", overwrite=True, output_format=format)
        loaded = freqpairs.load(tmp_path / "out")
        assert loaded.to_arrow()["item_a"].to_pylist() == ["a"]
        for file in path, *(tmp_path / "out").iterdir():
            file.rename(tmp_path / "moved").rename(file)
