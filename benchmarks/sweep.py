"""Grow one dimension of the input at a time, tenfold twice, and time every command and its main options, warm.

Each is run through the command line, and through the library from files and from a frame. DuckDB stands beside `mine`.
"""

import contextlib
import io
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

import freqpairs
from benchmarks import awkward, cases, sessions
from freqpairs import cli

DAYS = 70


class Question(NamedTuple):
    command: str
    options: dict[str, Any]


QUESTIONS = {
    "`mine`": Question("mine", {}),
    "`rules`": Question("rules", {}),
    "`recommend`": Question("recommend", {}),
    "`profile`": Question("profile", {}),
    "`--value-col`": Question("mine", {"value_col": "price"}),
    "`--significant`": Question("mine", {"significant": "5%"}),
    "`--trend`": Question("recommend", {"time_col": "time", "trend": "7d"}),
    "`evaluate`": Question("evaluate", {"holdout": "10%"}),
    "`compare`": Question("compare", {"time_col": "time", "split_at": "1970-02-05"}),
}
COMMAND_LINE = "Command line"
LIBRARY_FILES = "Library, from files"
LIBRARY_FRAME = "Library, from pandas"


class Shape(NamedTuple):
    rows: int = 1_000_000
    files: int = 1
    row_groups: int = 2
    unused_columns: int = 0
    partition_folders: int = 0
    segments: int = 0
    distinct_items: int = 20_000
    text_length: int = 0  # the items are numbers without it
    basket_length: int = 10
    skew: float = 0.85  # the exponent of the items' ranks
    min_count: int = 5


DIMENSIONS: dict[str, tuple[Any, ...]] = {
    "rows": (100_000, 1_000_000, 10_000_000),
    "files": (30, 300, 3000),
    "row_groups": (50, 500, 5000),
    "unused_columns": (10, 100, 1000),
    "partition_folders": (30, 300, 3000),
    "segments": (1000, 10_000, 100_000),
    "distinct_items": (100_000, 1_000_000, 10_000_000),
    "text_length": (10, 100, 1000),
    "basket_length": (3, 30, 300),
    "skew": (0.02, 0.2, 2.0),
    "min_count": (15, 3, 1),  # so that the rows of the result grow
}


def write(shape: Shape, folder: Path, seed: int) -> None:
    rng = np.random.default_rng(seed)
    baskets = np.arange(shape.rows) // shape.basket_length
    items = pa.array(awkward.skewed(rng, shape.rows, shape.distinct_items, shape.skew))
    if shape.text_length:
        items = pa.array([f"{item:x>{shape.text_length}}" for item in range(shape.distinct_items)]).take(items)
    columns = {
        "basket": baskets,
        "item": items,
        "time": pa.array(baskets * DAYS * 86_400 // (baskets[-1] + 1), pa.timestamp("s")),
        "price": rng.integers(20, 2000, shape.rows) / 100,
    }
    if shape.segments:
        columns["shop"] = baskets % shape.segments
    unused = pa.array(baskets % 7, pa.int32())
    table = pa.table(columns | {f"c{number}": unused for number in range(shape.unused_columns)})
    files = shape.partition_folders or shape.files
    for number in range(files):
        part = table[number * shape.rows // files : (number + 1) * shape.rows // files]
        place = folder / f"day={number}" if shape.partition_folders else folder
        place.mkdir(parents=True, exist_ok=True)
        group_rows = -(-shape.rows // shape.row_groups)
        pq.write_table(part, place / f"{number}.parquet", row_group_size=group_rows)


def duckdb_pairs(shape: Shape, folder: Path, output: Path) -> int:
    shop = "shop, " if shape.segments else ""
    where = "WHERE day >= 1" if shape.partition_folders else ""
    query = f"""
        WITH lines AS MATERIALIZED (SELECT DISTINCT {shop} basket, item FROM read_parquet($files) {where}),
        frequent AS MATERIALIZED (
            SELECT {shop} item, row_number() OVER () AS id FROM lines GROUP BY {shop} item HAVING count(*) >= $least),
        ranked AS MATERIALIZED (SELECT basket, id FROM lines JOIN frequent USING ({shop} item))
        SELECT x.item AS item_a, y.item AS item_b, pair_count
        FROM (SELECT a.id AS one, b.id AS other, count(*) AS pair_count
              FROM ranked a JOIN ranked b ON a.basket = b.basket AND a.id < b.id GROUP BY ALL HAVING count(*) >= $least)
        JOIN frequent x ON x.id = one JOIN frequent y ON y.id = other
    """
    with duckdb.connect(config={"preserve_insertion_order": False}) as db:
        db.sql(query, params={"files": f"{folder}/**/*.parquet", "least": shape.min_count}).write_parquet(str(output))
    return int(pq.read_metadata(output).num_rows)


def best_of(runs: int, work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(once() for _ in range(runs))


def options_for(question: Question, shape: Shape) -> dict[str, Any]:
    options = {"basket_col": "basket", "item_col": "item"} | question.options
    if shape.partition_folders:
        options["where"] = "day >= 1"
    if question.command != "profile":
        options["min_count"] = shape.min_count
        if shape.segments:
            options["segment_col"] = "shop"
    return options


def command_line(question: Question, shape: Shape, folder: Path) -> list[str]:
    options = options_for(question, shape)
    return [question.command, str(folder), *(f"--{name.replace('_', '-')}={value}" for name, value in options.items())]


def to_one_file(arguments: list[str], path: Path) -> None:
    with contextlib.redirect_stderr(io.StringIO()) as log:
        status = cli.main([*arguments, "--output-file", str(path)])
    if status:
        raise RuntimeError(log.getvalue())
    path.unlink()


def through_library(question: Question, shape: Shape, data: object) -> int:
    """Return the number of rows, once all of them have been fetched in order."""
    ask = getattr(freqpairs, question.command)
    with contextlib.redirect_stderr(io.StringIO()), ask(data, **options_for(question, shape)) as result:
        return len(result.to_arrow())


def measure(shape: Shape, seed: int, runs: int, *, with_library: bool) -> dict[str, dict[str, float]]:
    """Return the seconds of each question, by the way in which it is asked."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch, "in")
        write(shape, folder, seed)
        commands = {name: command_line(question, shape, folder) for name, question in QUESTIONS.items()}
        timings = {name: [sessions.once(command) for _ in range(runs)] for name, command in commands.items()}
        by_command = {name: min(run.seconds for run in each) for name, each in timings.items()}
        one_file = partial(to_one_file, commands["`mine`"], Path(scratch, "pairs.csv"))
        by_command["`--output-file`"] = best_of(runs, one_file)

        started = time.perf_counter()
        their_pairs = duckdb_pairs(shape, folder, Path(scratch, "theirs"))
        by_command["DuckDB"] = time.perf_counter() - started
        our_pairs = timings["`mine`"][0].summary.pairs
        if our_pairs != their_pairs:
            raise SystemExit(f"on {shape}, freqpairs found {our_pairs} pairs and DuckDB {their_pairs}")

        seconds = {COMMAND_LINE: by_command}
        if with_library:
            for way, data in {LIBRARY_FILES: folder, LIBRARY_FRAME: as_frame(folder)}.items():
                if through_library(QUESTIONS["`mine`"], shape, data) != our_pairs:
                    raise SystemExit(f"on {shape}, the library found other pairs than the command")
                seconds[way] = {
                    name: best_of(runs, partial(through_library, question, shape, data))
                    for name, question in QUESTIONS.items()
                }
    return seconds


def as_frame(folder: Path) -> Any:
    """The unused columns are left in the file, as a thousand of them would take gigabytes."""
    names = pq.ParquetDataset(folder).schema.names
    return pq.read_table(folder, columns=[name for name in names if not name[1:].isdigit()]).to_pandas()


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("dimensions", nargs="*", default=list(DIMENSIONS), help=", ".join(DIMENSIONS))
    parser.add_argument("--runs", type=int, default=1, help="the best of so many counts")
    parser.add_argument("--every-step", action="store_true", help="time the library at all three sizes")
    args = parser.parse_args()
    measure(Shape(rows=10_000), args.seed, 1, with_library=True)  # This loads what all the others need.
    tables: dict[str, list[list[str]]] = {COMMAND_LINE: [], LIBRARY_FILES: [], LIBRARY_FRAME: []}
    headers = {}
    for name in args.dimensions:
        base, sizes = Shape(min_count=2 if name == "segments" else 5), DIMENSIONS[name]
        steps = {}
        for size in sizes:
            with_library = args.every_step or size == sizes[1]
            steps[size] = measure(base._replace(**{name: size}), args.seed, args.runs, with_library=with_library)
        for way, rows in tables.items():
            timed = {size: step[way] for size, step in steps.items() if way in step}
            headers[way] = list(timed[sizes[1]])
            label = f"{name.replace('_', ' ')}: {', '.join(f'{size:,}' for size in timed)}"
            times = [" / ".join(f"{step[question]:.2f}" for step in timed.values()) for question in headers[way]]
            rows.append([label, *times])
    for way, rows in tables.items():
        cases.print_table([f"{way}, seconds", *headers[way]], rows)


if __name__ == "__main__":
    main()
