"""What value, significance and `compare` add to `mine` on the same file, and DuckDB queries for the same rows."""

import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import cases, sessions
from benchmarks.features import ROWS, Runs, compare, kept
from benchmarks.shop import with_times

SPLIT_AT = "1970-02-05"  # halfway through the days that `with_times` gives

# The queries may assume that no item repeats in a basket, and they number the frequent items, as an expert would.
REVENUE = """
    WITH lines AS MATERIALIZED (
        SELECT basket::INTEGER AS basket, item::INTEGER AS item, round(quantity * price * 10000)::BIGINT AS value
        FROM read_parquet($path)),
    kept AS MATERIALIZED (FROM lines WHERE item IN (SELECT item FROM lines GROUP BY item HAVING count(*) >= $least))
    SELECT a.item AS item_a, b.item AS item_b, count(*) AS pair_count, sum(a.value + b.value) / 10000 AS pair_value
    FROM kept a JOIN kept b ON a.basket = b.basket AND a.item < b.item GROUP BY ALL HAVING count(*) >= $least
"""
COMPARISON = f"""
    WITH lines AS MATERIALIZED (
        SELECT basket::INTEGER AS basket, item::INTEGER AS item, time >= '{SPLIT_AT}' AS focus
        FROM read_parquet($path)),
    kept AS MATERIALIZED (FROM lines WHERE item IN (SELECT item FROM lines GROUP BY item HAVING count(*) >= $least))
    SELECT a.item AS item_a, b.item AS item_b,
           count_if(NOT a.focus)::BIGINT AS pair_count_base, count_if(a.focus)::BIGINT AS pair_count_focus
    FROM kept a JOIN kept b ON a.basket = b.basket AND a.item < b.item
    GROUP BY ALL HAVING greatest(pair_count_base, pair_count_focus) >= $least
"""


def with_prices(orders: Path) -> Path:
    def write(path: Path) -> None:
        rows, rng = pq.read_table(with_times(orders)), np.random.default_rng(1)
        items = rows["item"].to_numpy()
        prices = rng.integers(20, 2000, items.max() + 1) / 100
        rows = rows.append_column("quantity", pa.array(rng.geometric(0.6, len(rows))))
        rows = rows.append_column("price", pa.array(prices[items]))
        pq.write_table(rows, path, pq.read_metadata(orders).row_group(0).num_rows)

    return kept(orders.with_name(f"{orders.stem}-prices.parquet"), write)


def duckdb_seconds(query: str, orders: Path, min_count: int, ours: Sequence[object]) -> float:
    """The query writes fewer columns than freqpairs. Those that it does write must agree, row for row."""
    with tempfile.TemporaryDirectory() as scratch:
        settings = {"preserve_insertion_order": "false", "temp_directory": f"{scratch}/spill"}
        with duckdb.connect(config=dict(settings)) as db:
            started = time.perf_counter()
            db.sql(query, params={"path": str(orders), "least": min_count}).write_parquet(f"{scratch}/theirs")
            seconds = time.perf_counter() - started
        sessions.run_command(ours, Path(scratch, "ours"))
        theirs = pq.read_table(f"{scratch}/theirs")
        own = pq.read_table(f"{scratch}/ours", columns=theirs.column_names).cast(theirs.schema)
    by_items = [("item_a", "ascending"), ("item_b", "ascending")]
    if not own.sort_by(by_items).equals(theirs.sort_by(by_items)):
        raise SystemExit(f"DuckDB found other rows than {ours[0]}")
    return seconds


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--no-duckdb", action="store_true", help="its queries take most of a minute each")
    args = parser.parse_args()
    case = cases.generated("orders", args.data, args.seed)
    orders = with_prices(Path(case.path))
    reading = orders, *ROWS, *case.threshold()
    runs: Runs = {
        "`mine`": ["mine", *reading],
        "`--value-col`, given twice": ["mine", *reading, "--value-col", "quantity", "--value-col", "price"],
        "`--significant 5%`": ["mine", *reading, "--significant", "5%"],
        "`compare --split-at`": ["compare", *reading, "--time-col", "time", "--split-at", SPLIT_AT],
    }
    ours = compare("`orders`", runs, args.repeats)
    if not args.no_duckdb:
        queries = {"`--value-col`, given twice": REVENUE, "`compare --split-at`": COMPARISON}
        theirs = {name: duckdb_seconds(query, orders, case.min_count, runs[name]) for name, query in queries.items()}
        rows = [[name, f"{seconds:.1f} s", f"{seconds / ours[name]:.0f}x"] for name, seconds in theirs.items()]
        cases.print_table(["The same rows", "DuckDB", "Against freqpairs"], rows)


if __name__ == "__main__":
    main()
