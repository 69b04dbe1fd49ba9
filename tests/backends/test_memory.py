"""A run in process fits its threads to the memory, and gives up before the memory runs out."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from freqpairs.backends import machine
from freqpairs.backends.local import LocalBackend
from freqpairs.errors import RunError
from freqpairs.spark import launch
from tests import naive

MB = 1 << 20
COLUMNS = "--basket-col", "basket", "--item-col", "item", "--min-count", 1


@pytest.fixture
def pretend(monkeypatch):
    def machine_with(cores, total, free=None):
        monkeypatch.setattr(machine, "cores", lambda: cores)
        monkeypatch.setattr(machine, "memory", lambda: machine.Memory(total, total if free is None else free))

    return machine_with


@pytest.fixture
def no_spark(monkeypatch):
    def refuse(*_, **__):
        raise RunError("handed over")

    monkeypatch.setattr(launch, "get_or_start", refuse)


@pytest.mark.parametrize(
    ("cores", "megabytes", "threads"),
    [(2, 512, 1), (64, 512, 1), (2, 1024, 2), (2, 5120, 2), (64, 5120, 9), (16, 16_000, 16), (64, 64_000, 64)],
)
def test_threads_follow_memory(pretend, cores, megabytes, threads):
    pretend(cores, megabytes * MB)
    backend = LocalBackend()
    assert backend.cluster.slots == threads
    assert 32 * MB <= backend.task_bytes <= megabytes * MB / threads / machine.MEMORY_FOR_A_TASK_BYTE


@pytest.mark.parametrize("cores", [2, 16, 64])
@pytest.mark.parametrize("megabytes", [128, 512, 64_000])
def test_a_small_input_stays_in_process(cli, save, pretend, monkeypatch, cores, megabytes):
    pretend(cores, megabytes * MB, (megabytes - 50) * MB)
    monkeypatch.setattr("freqpairs.backends.local.WATCH_SECONDS", 0.001)
    baskets = naive.as_text(naive.random_baskets(1))
    run = cli("mine", save("b.dat", naive.as_lines(baskets)), "--min-count", 2)
    assert (run.summary["backend"], run.pairs) == ("local", naive.pair_counts(baskets, 2))


@pytest.fixture(scope="module")
def long_rows():
    """The wanted columns take 40 MB, and compress to almost nothing. The other column takes 100 MB."""
    rows = 10_000
    items = pa.array(["a" * 4000, "b" * 4000] * (rows // 2))
    return pa.table({"note": ["n" * 10_000] * rows, "basket": [row // 2 for row in range(rows)], "item": items})


@pytest.mark.parametrize("compression", ["zstd", "lz4"])
def test_a_huge_feather_batch(cli, tmp_path, pretend, no_spark, long_rows, compression):
    path = tmp_path / "rows.feather"
    feather.write_feather(long_rows, path, compression=compression, chunksize=len(long_rows))
    pretend(2, 60 * MB)
    assert list(cli("mine", path, *COLUMNS).pairs.values()) == [5000]

    pretend(2, 60 * MB, free=30 * MB)
    assert "more memory than is free here, so it goes to Spark" in cli("mine", path, *COLUMNS).err

    pretend(2, 30 * MB)
    error = cli("mine", path, *COLUMNS).err
    assert "a batch of the Feather file takes 38 MB to read" in error
    assert "smaller batches" in error
    feather.write_feather(long_rows, path, compression=compression, chunksize=1000)
    assert list(cli("mine", path, *COLUMNS).pairs.values()) == [5000]


def test_a_compressed_file_that_is_too_large_to_unpack(cli, save, pretend, no_spark, long_rows):
    sink = pa.BufferOutputStream()
    pq.write_table(long_rows.drop_columns("note"), sink, compression="none", use_dictionary=False)
    path = save("rows.parquet.gz", gzip.compress(sink.getvalue(), 1))
    pretend(2, 60 * MB, free=20 * MB)
    assert "so it goes to Spark" in cli("mine", path, *COLUMNS).err
    pretend(2, 600 * MB)
    assert list(cli("mine", path, *COLUMNS).pairs.values()) == [5000]
