"""One contender in a process of its own. `compare` starts it, and reads a line of JSON for each run."""

import json
import shutil
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.cases import Case

OURS = "freqpairs", "library", "dataframe"
MACHINE_PEERS = {"scipy": "scipy_product", "duckdb": "duckdb_join", "fastapriori": "fastapriori_pairs"}
SPARK_PEERS = {"self-join": "self_join", "fpgrowth": "fpgrowth", "smallest-job": "smallest_job"}

Contender = Callable[[Case, Path], object]


def start(name: str) -> tuple[Contender, Callable[[], int]]:
    """The contender, and a gauge of the bytes shuffled. Each imports only what it needs, as imports are timed too."""
    if name in MACHINE_PEERS:
        from benchmarks import machine_peers

        return getattr(machine_peers, MACHINE_PEERS[name]), lambda: 0
    from benchmarks import sessions, spark_peers

    if name in SPARK_PEERS:
        spark = sessions.plain_session({} if name == "smallest-job" else spark_peers.SETTINGS)
        return partial(getattr(spark_peers, SPARK_PEERS[name]), spark), sessions.shuffle_bytes
    if name == "freqpairs":
        sessions.command_line_session()
        return lambda case, output: sessions.run_command(command(case), output), sessions.shuffle_bytes

    import freqpairs

    spark = sessions.plain_session()

    def library(case: Case, output: Path) -> None:
        layout = {} if case.is_text else {"basket_col": "basket", "item_col": "item"}
        data: object = freqpairs.read(spark, case.path)
        if name == "dataframe" and case.is_text:
            data = spark.read.text(case.path).selectExpr(f"split(value, '{case.separator}') AS items")
        elif name == "dataframe":
            data = spark.read.parquet(case.path)
        with freqpairs.mine(data, min_count=case.min_count, **layout) as result:  # type: ignore[arg-type]
            result.write(output)

    return library, sessions.shuffle_bytes


def command(case: Case) -> list[str]:
    return ["mine", *case.arguments(), "--min-count", str(case.min_count)]


def main(name: str, runs: str, output: str) -> None:
    contender, shuffled = start(name)
    for fields in json.loads(runs):
        shutil.rmtree(output, ignore_errors=True)
        before, started = shuffled(), time.perf_counter()
        contender(Case(*fields), Path(output))
        print(json.dumps([time.perf_counter() - started, shuffled() - before]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
