"""The contract of a backend, and how a run in process watches its memory."""

import operator
import threading

import pytest

from freqpairs.backends import machine
from freqpairs.backends.local import LocalBackend
from freqpairs.spark.launch import backend_of
from tests import naive


@pytest.fixture
def runner(backend, request):
    runner = LocalBackend() if backend == "local" else backend_of(request.getfixturevalue("spark"))
    yield runner
    runner.release()


def test_what_the_stages_rely_on(runner):
    numbers, ten = runner.parallelize([[1, 2], [], [3, 4, 5]]), runner.share(10)
    assert numbers.map_numbered(lambda number, values: [(number, sum(values))]).collect() == [(0, 3), (1, 0), (2, 12)]
    keyed = numbers.map(lambda value: (value % 2, value * ten.value))
    shuffled = keyed.shuffle(3).map_partitions(lambda values: [sorted(values)])
    assert shuffled.collect() == shuffled.collect() == [[20, 40], [10, 30, 50], []]
    assert keyed.reduce_by_key(operator.add, 2).collect() == [60, 90]
    cached = shuffled.cache()
    assert (cached.collect(1), cached.collect(0)) == ([[10, 30, 50]], [[20, 40]])
    cached.uncache()
    assert sorted(cached.coalesce(2).collect()) == [[], [10, 30, 50], [20, 40]]


def test_a_failure_stops_the_other_threads():
    started, runner = threading.Event(), LocalBackend()
    runner.cluster = runner.cluster._replace(slots=2)

    def endless_or_failing(number, _):
        while number:
            started.set()
            yield number
        started.wait()
        raise KeyError("the first")

    with pytest.raises(KeyError, match="the first"):
        runner.parallelize([[], []]).map_numbered(endless_or_failing).flat_map(lambda _: ()).collect()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("freqpairs")]


def test_a_run_that_runs_short_of_memory_goes_to_spark(cli, save, monkeypatch):
    baskets, plenty = naive.as_text(naive.random_baskets(1)), machine.memory()
    path = save("b.dat", naive.as_lines(baskets))
    assert cli("mine", path, "--min-count", 2).summary["backend"] == "local"
    monkeypatch.setattr("freqpairs.backends.local.WATCH_SECONDS", 0)
    monkeypatch.setattr(machine, "memory", lambda: plenty._replace(free=1 << 20))
    run = cli("mine", path, "--min-count", 2)
    assert (run.summary["backend"], run.pairs) == ("spark", naive.pair_counts(baskets, 2))
    assert "note: this run needs more memory than is free here" in run.err


@pytest.mark.parametrize(
    "files",
    [
        {
            "memory.max": "1000000",
            "memory.stat": "anon 100000\nshmem 200000\nfile 600000\nanon_thp 9\n",
            "cpu.max": "50000 100000",
        },
        {
            "memory.limit_in_bytes": "1000000",
            "memory.stat": "rss 1\nshmem 200000\ntotal_cache 600000\ntotal_rss 100000\ntotal_shmem 200000\n"
            "total_rss_huge 9\n",
            "cpu.cfs_quota_us": "50000",
            "cpu.cfs_period_us": "100000",
        },
    ],
)
def test_a_containers_limits_count(save, tmp_path, monkeypatch, files):
    for name, content in files.items():
        save(f"limited/{name}", content)
    for name, content in {"memory.max": "max", "cpu.max": "max 100000"}.items():
        save(f"free/{name}", content)
    monkeypatch.setattr(machine, "_control_groups", lambda _: [tmp_path / "free", tmp_path / "limited"])
    assert (machine.memory(), machine.cores()) == ((1_000_000, 700_000), 1)
