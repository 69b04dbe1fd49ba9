"""The library inside a program that has threads of its own, or forks."""

import multiprocessing
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow as pa
import pytest

import freqpairs
from freqpairs.backends.local import LocalBackend
from freqpairs.io.text import files, lines
from freqpairs.spark import launch
from tests import naive
from tests.platforms import needs_spark

BASKETS = naive.as_text(naive.random_baskets(2, count=120))


@pytest.mark.parametrize("command", [freqpairs.mine, freqpairs.rules, freqpairs.recommend])
def test_threads_share_a_result(command, tmp_path):
    result = command(pa.table({"items": BASKETS}), min_count=1, partitions=4, task_memory="32k")
    whole = result.to_arrow()

    def use(number):
        if number % 10 == 0:
            result.write(tmp_path / str(number))
            assert freqpairs.load(tmp_path / str(number)).to_arrow().to_pylist() == whole.to_pylist()
        assert result.head(5) == whole[:5]
        assert result.to_arrow() == whole

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(use, range(16)))


def test_a_job_is_not_disturbed_by_one_that_runs_in_its_middle():
    inside, resume = threading.Event(), threading.Event()

    def pause_once(_, values):
        if not inside.is_set():
            inside.set()
            resume.wait(20)
        yield from values

    engine = LocalBackend()
    engine.cluster = engine.cluster._replace(slots=1)
    cached = engine.parallelize([[(0, "a"), (1, "b")]]).shuffle(2).cache()
    data = cached.map_numbered(pause_once)
    with ThreadPoolExecutor(1) as threads:
        paused = threads.submit(data.collect)
        inside.wait(20)
        assert data.collect() == ["a", "b"]
        cached.uncache()
        resume.set()
        assert paused.result() == ["a", "b"]


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks a program with threads safely")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize(("module", "step"), [(lines, "split_lines"), (files, "cut_at_lines")], ids=["read", "plan"])
def test_a_child_forked_while_a_thread_reads_can_read(save, monkeypatch, module, step):
    path = save("b.dat", naive.as_lines(BASKETS))
    inside, resume, real = threading.Event(), threading.Event(), getattr(module, step)

    def mine():
        assert freqpairs.mine(path, min_count=2).summary.pairs == len(naive.pair_counts(BASKETS, 2))

    def pause_once(*arguments, **keywords):
        if not inside.is_set():
            inside.set()
            resume.wait(60)
        return real(*arguments, **keywords)

    mine()
    monkeypatch.setattr(module, step, pause_once)
    with ThreadPoolExecutor(1) as threads:
        paused = threads.submit(mine)
        assert inside.wait(20)
        child = multiprocessing.get_context("fork").Process(target=mine)
        child.start()
        resume.set()
        child.join(10)
        status = child.exitcode
        child.kill()
        paused.result()
    assert status == 0


def test_no_class_has_the_cached_property_that_locks():
    locking = re.compile(r"functools(\.| import .*)cached_property")
    assert [path for path in Path(freqpairs.__file__).parent.rglob("*.py") if locking.search(path.read_text())] == []


@needs_spark
def test_threads_that_need_spark_start_it_once(monkeypatch):
    contexts = []

    def start(*_):
        time.sleep(0.1)
        contexts.append(object())
        return contexts[-1]

    monkeypatch.setattr(launch, "start_context", start)
    monkeypatch.setattr(launch, "_active_context", lambda: contexts[0] if contexts else None)
    monkeypatch.setattr(launch.sessions, "default_session", lambda: None)
    monkeypatch.setattr("freqpairs.spark.classic.backend.ClassicBackend", lambda context: context)
    with ThreadPoolExecutor(2) as threads:
        used = list(threads.map(launch.get_or_start, [None, None]))
    assert used == contexts * 2
