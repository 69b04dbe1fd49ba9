"""`-` reads standard input as it would read the same bytes in a file, and leaves no copy behind."""

import bz2
import contextlib
import gzip
import io
import os
import signal
import subprocess
import sys
import tempfile
import threading
import zipfile

import pytest

from freqpairs import limits
from freqpairs.backends.local import LocalBackend
from freqpairs.io.files.input_files import InputFile
from tests.io.formats import COLUMNS, basket, write
from tests.platforms import not_on_windows

AB = {("a", "b"): 1}
TABLE = b"order,item,name\n1,a,Tea\n1,b,Jam\n"


@pytest.fixture
def pipe(monkeypatch, tmp_path):
    """Put bytes on standard input. Afterwards, check that the temporary folder holds no copy of them."""
    folder = tmp_path / "temporary"
    folder.mkdir()

    def fill(content):
        monkeypatch.setattr(tempfile, "tempdir", str(folder))
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))

    yield fill
    assert not list(folder.glob("freqpairs-*/input*"))


@pytest.fixture(params=["here", "elsewhere"])
def tasks(request, monkeypatch):
    """Tasks that run elsewhere must be sent the bytes, as they cannot open the copy."""
    if request.param == "elsewhere":
        monkeypatch.setattr(LocalBackend, "tasks_run_here", False)


def zipped(content):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as opened:
        opened.writestr("orders.csv", content)
    return archive.getvalue()


@pytest.mark.parametrize("format", ["csv", "json", "parquet", "orc", "feather", "xlsx"])
def test_every_format(cli, pipe, tmp_path, tasks, format):
    path = tmp_path / f"orders.{format}"
    write(path, basket("1", "a", "b"))
    pipe(path.read_bytes())
    run = cli("mine", "-", *COLUMNS, "--format", format)
    assert (run.pairs, run.summary["input"]["name"]) == (AB, "standard input")


@pytest.mark.parametrize("compress", [bytes, gzip.compress, bz2.compress, zipped])
def test_compression_is_recognized(cli, pipe, compress):
    pipe(compress(TABLE))
    assert cli("mine", "-", *COLUMNS).pairs == AB


def test_a_run_that_starts_again_reads_it_again(cli, pipe, backend):
    pipe(b'order,item\n1,a\n1,"' + b'x""\n' * 300 + b'y"\n')
    run = cli("mine", "-", *COLUMNS, "--partitions", 3)
    assert "read again" in run.err
    assert run.pairs == {("a", 'x"\n' * 300 + "y"): 1}


def test_carts_and_labels(cli, pipe):
    pipe(TABLE + b"2,c,Bun\n")
    lists = cli("recommend", "-", *COLUMNS, "--labels", "-", "--label-col", "name")
    assert {"Tea", "Jam"} <= set(lists.rows[0].values())
    pipe(b"order,item\n7,a\n")
    [row] = cli("suggest", lists.folder, "--carts", "-", *COLUMNS[:4]).rows
    assert {"7", "b"} <= set(row.values())


@not_on_windows("there the copy of a refused input is deleted only when the process ends")
def test_refusals(cli, pipe, save, monkeypatch):
    pipe(TABLE + b"2,a,Tea,extra\n")
    cli("mine", "-", save("b.csv", TABLE), *COLUMNS).refused("only input")
    cli("mine", "-", *COLUMNS).refused("standard input has a row")
    cli("mine", "-", *COLUMNS).refused("standard input is empty")
    monkeypatch.setattr(sys.stdin, "isatty", lambda: True)
    cli("mine", "-", *COLUMNS).refused("nothing is piped")


def test_a_cluster_is_sent_the_bytes_up_to_a_limit(cli, pipe, monkeypatch):
    monkeypatch.setattr(LocalBackend, "tasks_run_here", False)
    check = InputFile.require_unchanged

    def only_on_the_driver(file):
        assert threading.current_thread() is threading.main_thread()
        check(file)

    monkeypatch.setattr(InputFile, "require_unchanged", only_on_the_driver)
    pipe(TABLE)
    assert cli("mine", "-", *COLUMNS, "--partitions", 3).pairs == AB
    monkeypatch.setattr(limits, "PIPE_TO_CLUSTER_BYTES", 10)
    pipe(TABLE)
    cli("mine", "-", *COLUMNS).refused("sent to a cluster")


@pytest.mark.skipif(sys.platform == "win32", reason="a process cannot be sent Ctrl-C there")
def test_an_interrupt_leaves_no_copy(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "freqpairs", "mine", "-", "--top", "1"]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"a b\n" * 1_000_000)  # This is more than a pipe holds, so it waits for the copying.
        process.stdin.flush()
        assert list(tmp_path.glob("freqpairs-*/input"))
        process.send_signal(signal.SIGINT)
        with contextlib.suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), b"a b\n")  # The signal may have come just before a read began to wait.
        assert process.wait(60) == 130
    assert not list(tmp_path.glob("freqpairs-*/input"))
