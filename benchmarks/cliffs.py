"""Time awkward but ordinary inputs as whole processes beside DuckDB, and watch a Spark worker's memory on each."""

import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import awkward, cases
from benchmarks.cases import Case
from benchmarks.compare import measure
from benchmarks.processes import Watched, watch

MIN_COUNT = 20
ROWS = "--basket-col", "basket", "--item-col", "item"


def long_items(rng: np.random.Generator, path: Path) -> None:
    """Items of 2.5 to 4.5 kB, which the result repeats in every row."""
    names = pa.array([f"{number:>{2500 + number}}" for number in range(2000)])
    items = pa.DictionaryArray.from_arrays(awkward.skewed(rng, 2 * awkward.MILLION, 2000).astype(np.int32), names)
    table = pa.table({"basket": np.arange(len(items)) // 10, "item": items})
    pq.write_table(table, f"{path}.parquet", store_schema=False, dictionary_pagesize_limit=1 << 24)


def dense(rng: np.random.Generator, path: Path) -> None:
    """Baskets of about 1,400 of 8,000 items."""
    items = awkward.skewed(rng, 40 * awkward.MILLION, 8000, 0.5)
    pq.write_table(pa.table({"basket": np.arange(len(items)) // 2000, "item": items}), f"{path}.parquet")


def few_partners(rng: np.random.Generator, path: Path) -> None:
    """200,000 items and their catalogue. All but five are in the main aisle or of the main brand, and a third both."""
    items = np.arange(200_000)
    sold = np.concatenate([items, awkward.skewed(rng, 4 * len(items), len(items))])
    baskets = rng.integers(len(sold) // 5, size=len(sold))
    pq.write_table(pa.table({"basket": baskets, "item": sold}).sort_by("basket"), f"{path}.parquet")
    aisles, brands = np.where(items % 3 == 1, 1 + items % 50, 0), np.where(items % 3 == 2, 1 + items % 70, 0)
    aisles[-5:] = brands[-5:] = 99
    pq.write_table(pa.table({"id": items, "aisle": aisles, "brand": brands}), f"{path}-items.parquet")


def large_top(rng: np.random.Generator, path: Path) -> None:
    """5,000 items, of which nearly all of the 12.5 million pairs occur."""
    items = awkward.skewed(rng, 2 * awkward.MILLION, 5000, 0.3)
    pq.write_table(pa.table({"basket": np.arange(len(items)) // 100, "item": items}), f"{path}.parquet")


def long_holdout(rng: np.random.Generator, path: Path) -> None:
    """A day of baskets of ten, and a day later 500,000 events to hold out: in one basket, or in baskets of ten."""
    learned, held_out = 2 * awkward.MILLION, 500_000
    events = np.arange(learned + held_out)
    is_held_out = events >= learned
    columns = {
        "item": awkward.skewed(rng, len(events), 100_000, 0.5),
        "time": pa.array(events * 40 + is_held_out * 86_400_000, pa.timestamp("ms")),
    }
    pq.write_table(pa.table({"basket": np.minimum(events, learned) // 10, **columns}), f"{path}.parquet")
    pq.write_table(pa.table({"basket": events // 10, **columns}), f"{path}-short.parquet")


SHAPES = awkward.SHAPES | {each.__name__: each for each in (long_items, dense, few_partners, large_top, long_holdout)}


def written(name: str, data: Path, seed: int) -> Path:
    stem = data / f"awkward-{seed}" / name
    if not (done := stem.with_suffix(".done")).exists():
        stem.parent.mkdir(parents=True, exist_ok=True)
        SHAPES[name](np.random.default_rng(seed), stem)
        done.touch()
    return stem


def command(*arguments: object, runs: int = 3) -> Watched:
    """The median of some whole processes."""
    with tempfile.TemporaryDirectory() as scratch:
        words = [sys.executable, "-m", "freqpairs", *map(str, arguments)]
        words += [] if words[3] == "profile" else ["--output", f"{scratch}/out", "--overwrite"]
        return sorted((watch(words, 600) for _ in range(runs)), key=lambda run: run.seconds)[runs // 2]


def row(name: str, ours: Watched, peer: str, peer_seconds: float, on_spark: Sequence[object] | None) -> list[str]:
    spark = command(*on_spark, "--master", "local[*]", runs=1) if on_spark else None
    return [
        name,
        ours.failure or f"{ours.seconds:.2f} s",
        f"{peer}: {peer_seconds:.2f} s ({peer_seconds / ours.seconds:.2f}x)",
        f"{ours.tree_bytes / 1e6:,.0f}",
        "" if spark is None else spark.failure or f"{spark.seconds:.1f} s, {spark.worker_bytes / 1e6:,.0f} MB",
    ]


def against_duckdb(case: Case, with_spark: bool) -> list[str]:
    theirs, ours = (measure(name, case, None, 1, 1, 600) for name in ("duckdb", "freqpairs"))
    if theirs.pairs != ours.pairs or not theirs.whole:
        raise SystemExit(f"on {case.name}, DuckDB found {theirs.pairs} and freqpairs {ours.pairs}")
    arguments = "mine", *case.arguments(), *case.threshold()
    peer = f"DuckDB, {theirs.tree_bytes / 1e6:,.0f} MB"
    return row(case.name, command(*arguments), peer, theirs.whole, arguments if with_spark else None)


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("names", nargs="*", default=list(SHAPES))
    parser.add_argument("--no-spark", action="store_true")
    args = parser.parse_args()
    rows, with_spark = [], not args.no_spark
    for name in args.names:
        stem = written(name, args.data, args.seed)
        if name == "many_files":
            many, one = (("mine", path, "--min-count", 2) for path in (stem, f"{stem}.dat"))
            rows.append(row(name, command(*many), "One file", command(*one).seconds, many if with_spark else None))
        elif name == "ties":
            rows.append(against_duckdb(Case(name, f"{stem}.dat", 1, tidy=False, top=20), with_spark))
        elif name == "dense":
            profile = "profile", f"{stem}.parquet", *ROWS
            suggested = (ours := command(*profile)).output.split()[-1]
            mine = command("mine", *profile[1:], "--min-count", suggested).seconds
            rows.append(row("`profile`, dense", ours, f"`mine` at {suggested}", mine, profile if with_spark else None))
        elif name == "few_partners":
            lists = "recommend", f"{stem}.parquet", *ROWS, "--min-count", 2, "--fill", "popular"
            one_column = *lists, "--items", f"{stem}-items.parquet", "--different", "aisle"
            two_columns = *one_column, "--different", "brand"
            one_seconds = command(*one_column).seconds
            rows.append(
                row(name, command(*two_columns), "One column", one_seconds, two_columns if with_spark else None)
            )
        elif name == "large_top":
            mine_all = "mine", f"{stem}.parquet", *ROWS, "--min-count", 1
            top = "mine", f"{stem}.parquet", *ROWS, "--top", awkward.MILLION
            rows.append(row(name, command(*top), "All pairs", command(*mine_all).seconds, top if with_spark else None))
        elif name == "long_holdout":
            scoring = *ROWS, "--time-col", "time", "--ordered", "--holdout", "1d", "--min-count", 2
            long, short = (("evaluate", path, *scoring) for path in (f"{stem}.parquet", f"{stem}-short.parquet"))
            rows.append(
                row(name, command(*long), "Baskets of ten", command(*short).seconds, long if with_spark else None)
            )
        else:
            rows.append(against_duckdb(Case(name, f"{stem}.parquet", MIN_COUNT, tidy=False), with_spark))
    cases.print_table(["Input", "Whole process", "Against", "Peak MB", "On Spark; largest worker"], rows)


if __name__ == "__main__":
    main()
