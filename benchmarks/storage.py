"""Warm times off the mounted disk, on Spark Connect, and with a subquery. See docs/performance-storage.md.

python -m tests.services.run hdfs s3 -- python -m benchmarks.storage stores
python -m tests.services.run connect -- python -m benchmarks.storage frames
python -m benchmarks.storage frames subquery
"""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pyarrow import csv
from pyspark.sql import SparkSession

import freqpairs
from benchmarks import cases, spark_peers
from freqpairs.spark.launch import backend_of

Work = Callable[[Path], object]
KEYED: dict[str, Any] = {"basket_col": "basket", "item_col": "item"}


def session() -> SparkSession:
    shuffles: dict[str, Any] = {"spark.sql.shuffle.partitions": spark_peers.SETTINGS["spark.sql.shuffle.partitions"]}
    if url := os.environ.get("FREQPAIRS_TEST_CONNECT"):
        return SparkSession.builder.remote(url).config(map=shuffles).getOrCreate()
    os.environ.update(PYSPARK_PYTHON=sys.executable, SPARK_LOCAL_IP="127.0.0.1")
    settings = {"spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false", "spark.log.level": "OFF"}
    settings |= {"spark.driver.memory": "6g", "spark.python.unix.domain.socket.enabled": "true"}
    return SparkSession.builder.master("local[*]").config(map=settings | shuffles).getOrCreate()


def in_parts(case: cases.Case, format: str, parts: int) -> Path:
    """The case as a folder of files with a row for each item of a basket."""
    source = Path(case.path).with_suffix(".parquet")
    folder = source.with_name(f"{source.stem}-{parts}-{format}")
    if not folder.exists():
        rows, draft = pq.read_table(source), Path(tempfile.mkdtemp(dir=source.parent))
        size = -(-len(rows) // parts)
        for number in range(parts):
            write = csv.write_csv if format == "csv" else pq.write_table
            write(rows.slice(number * size, size), draft / f"{number}.{format}")
        draft.rename(folder)
    return folder


def mining(data: Callable[[], Any], case: cases.Case, **options: Any) -> Work:
    def work(output: Path) -> None:
        with freqpairs.mine(data(), min_count=case.min_count, **KEYED, **options) as result:
            result.write(output)

    return work


def report(title: str, works: dict[str, Work], repeats: int, peer: Work | None = None) -> None:
    """Print the median of each after a run that warms up. They take turns, and must all find the same pairs."""
    found = set()

    def timed(work: Work, *, checked: bool) -> float:
        with tempfile.TemporaryDirectory() as scratch:
            started = time.perf_counter()
            work(Path(scratch, "out"))
            seconds = time.perf_counter() - started
            found.update([cases.fingerprint(Path(scratch, "out"))] if checked else [])
        return seconds

    _, *rounds = ([timed(work, checked=not turn) for work in works.values()] for turn in range(repeats + 1))
    seconds = dict(zip(works, map(statistics.median, zip(*rounds, strict=True)), strict=True))
    seconds |= {"self-join": timed(peer, checked=True)} if peer else {}
    [pairs] = found
    print(f"{title} ({pairs}): {', '.join(f'{name} {each:.2f} s' for name, each in seconds.items())}", flush=True)


def self_join(spark: SparkSession, case: cases.Case, location: str) -> Work:
    return partial(spark_peers.self_join, spark, case._replace(path=f"{location}/*.parquet"))


def stores(spark: SparkSession, case: cases.Case, given: argparse.Namespace) -> None:
    for format in given.formats:
        folder = in_parts(case, format, given.parts)
        places = {"disk": str(folder), **dict(copies(spark, folder))}
        works = {name: mining(partial(freqpairs.read, spark, place), case) for name, place in places.items()}
        peer = self_join(spark, case, places[given.peer]) if given.peer and format == "parquet" else None
        report(f"{case.name}, {format}, {given.parts} files", works, given.repeats, peer)


def copies(spark: SparkSession, folder: Path) -> Iterator[tuple[str, str]]:
    for name in ("hdfs", "s3"):
        location = f"{os.environ[f'FREQPAIRS_TEST_{name.upper()}']}/{folder.name}"
        for file in folder.iterdir():
            (backend_of(spark).path(location) / file.name).put(backend_of(spark).path(str(file)), lambda: None)
        yield name, location


def frames(spark: SparkSession, case: cases.Case, given: argparse.Namespace) -> None:
    """The tasks read plain Parquet themselves, but a filter makes the rows pass through the JVM."""
    folder = str(in_parts(case, "parquet", given.parts))
    works = {
        "plain": mining(lambda: spark.read.parquet(folder), case),
        "filtered": mining(lambda: spark.read.parquet(folder).where("item >= 0"), case),
        "files": mining(lambda: freqpairs.read(spark, folder), case),
    }
    peer = self_join(spark, case, folder) if given.peer else None
    report(f"{case.name}, on {backend_of(spark).name}", works, given.repeats, peer)


def subquery(spark: SparkSession, case: cases.Case, given: argparse.Namespace) -> None:
    folder, where = str(in_parts(case, "parquet", given.parts)), "item IN (SELECT id FROM stocked)"
    spark.range(0, 50_000, 2).createOrReplaceTempView("stocked")
    spark.read.parquet(folder).createOrReplaceTempView("sold")
    works = {
        "Spark's own filter": mining(lambda: spark.read.parquet(folder).where(where), case),
        "DataFrame": mining(lambda: spark.read.parquet(folder), case, where=where),
        "table": mining(lambda: freqpairs.read(spark, table="sold"), case, where=where),
        "files": mining(lambda: freqpairs.read(spark, folder), case, where=where),
    }
    report(f"{case.name}, with a subquery", works, given.repeats)


if __name__ == "__main__":
    MEASURES = {each.__name__: each for each in (stores, frames, subquery)}
    parser = cases.parser(__doc__)
    parser.add_argument("measures", nargs="+", choices=MEASURES)
    parser.add_argument("--inputs", nargs="+", default=["clicks", "orders"])
    parser.add_argument("--formats", nargs="+", default=["parquet", "csv"])
    parser.add_argument("--parts", type=int, default=1, help="how many files hold each input")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--peer", nargs="?", const="hdfs", help="also time a self-join once, on hdfs or s3")
    arguments, running = parser.parse_args(), session()
    for measure in arguments.measures:
        for name in arguments.inputs:
            MEASURES[measure](running, cases.generated(name, arguments.data, arguments.seed), arguments)
