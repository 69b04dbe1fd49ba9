"""The paper's study on the `clicks` shape: its three methods, the bitmap, and time against the number of workers."""

import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import psutil
import pyarrow.parquet as pq
from pyspark import SparkContext, cloudpickle

from benchmarks import cases, paper_methods, processes, sessions
from benchmarks.cases import Case
from benchmarks.paper_methods import PairCounts

Method = Callable[[Case], PairCounts]


def baseline(method: Callable[..., PairCounts], case: Case) -> PairCounts:
    sc = SparkContext.getOrCreate()
    return method(sc.textFile(case.path, sc.defaultParallelism).map(str.split), case.min_count)


def method_2(options: Sequence[object], case: Case) -> PairCounts:
    with tempfile.TemporaryDirectory() as scratch:
        sessions.run_command(["mine", case.path, "--min-count", case.min_count, *options], Path(scratch, "out"))
        table = pq.read_table(Path(scratch, "out"), columns=["item_a", "item_b", "pair_count"])
    one, other, counts = table.to_pydict().values()
    return dict(zip(zip(one, other, strict=True), counts, strict=True))


def measure(method: Method, case: Case, tiny: Case) -> tuple[PairCounts, list[float]]:
    """In a new Spark, whose workers have loaded their code on a tiny input, and so are at their idle size."""
    # The paper holds its dictionaries in memory, so reduceByKey may not spill them.
    spark = sessions.plain_session({"spark.python.worker.memory": "16g"})
    for _ in range(2):
        method(tiny)
    workers = list(processes.python_workers(psutil.Process()))
    idle = {worker: worker.memory_info().rss for worker in workers}
    for worker in workers:
        processes.reset_peak(worker)
    before, started = sessions.shuffle_bytes(), time.perf_counter()
    pairs = method(case)
    seconds, shuffled = time.perf_counter() - started, sessions.shuffle_bytes() - before
    workers = list(processes.python_workers(psutil.Process()))
    growth = sum(max(0, processes.peak_bytes(each) - idle.get(each, max(idle.values()))) for each in workers)
    spark.stop()
    return pairs, [seconds, growth / 1e6, shuffled / 1e6]


def study(case: Case, tiny: Case, methods: dict[str, Method]) -> bool:
    results = {name: measure(method, case, tiny) for name, method in methods.items()}
    first = next(iter(results.values()))[0]
    rows = [
        [name, f"{seconds:.2f} s", f"{memory:,.0f}", f"{shuffled:,.2f}", "same" if pairs == first else "DIFFERENT"]
        for name, (pairs, (seconds, memory, shuffled)) in results.items()
    ]
    print(f"{case.name}, min count {case.min_count}: {len(first):,} pairs\n")
    cases.print_table(["", "Time", "Workers' MB over idle", "Shuffle MB", "Pairs"], rows)
    return all(pairs == first for pairs, _ in results.values())


def plot_workers(case: Case, picture: Path) -> None:
    from matplotlib.figure import Figure

    counts, summaries = range(1, 9), []
    for workers in counts:
        spark = sessions.plain_session({"spark.master": f"local[{workers}]"})
        mine = ["mine", case.path, "--min-count", case.min_count]
        sessions.timed(mine, repeats=1)
        summaries.append(sessions.timed(mine)[0].summary.seconds)
        spark.stop()
    lines = {
        "Items": [each["count_items"] for each in summaries],
        "Pairs": [each["count_pairs"] for each in summaries],
        "Total": [sum(each.values()) for each in summaries],
    }
    axes = Figure(figsize=(6, 3.4), layout="constrained").subplots()
    for name, seconds in lines.items():
        axes.plot(counts, seconds, marker="o", label=name)
    axes.set(xlabel=f"Workers, on {psutil.cpu_count()} cores", ylabel="Seconds", ylim=(0, None))
    axes.legend(frameon=False, ncols=3)
    axes.spines[["top", "right"]].set_visible(False)
    axes.figure.savefig(picture, dpi=110)  # type: ignore[union-attr]
    cases.print_table(
        ["Workers", *map(str, counts)], [[name, *(f"{each:.2f}" for each in row)] for name, row in lines.items()]
    )


def main() -> int:
    parser = cases.parser(__doc__)
    parser.add_argument("--small", default="clicks@0.05", help="an input on which the baselines finish")
    parser.add_argument("--plot", type=Path, default=Path("docs/images/workers.png"))
    args = parser.parse_args()
    cloudpickle.register_pickle_by_value(paper_methods)
    tiny, small, full = (cases.generated(name, args.data, args.seed) for name in ("clicks@0.002", args.small, "clicks"))
    tiny, small = (case._replace(min_count=full.min_count) for case in (tiny, small))

    merged: dict[str, Method] = {"Method 2, merge counts": partial(method_2, ["--plan", "merge-counts"])}
    bitmap: dict[str, Method] = {"With the bitmap, sized automatically": partial(method_2, ["--bitmap"])}
    baselines: dict[str, Method] = {
        "Naive": partial(baseline, paper_methods.naive),
        "Method 1": partial(baseline, paper_methods.method_1),
    }
    sizes: dict[str, Method] = {
        f"With {2**power:,} buckets": partial(method_2, ["--buckets", 2**power]) for power in (20, 22, 26)
    }
    automatic: dict[str, Method] = {"Method 2, automatic plan": partial(method_2, [])}
    agree = study(small, tiny, baselines | merged | bitmap) & study(full, tiny, merged | sizes | bitmap | automatic)
    plot_workers(full, args.plot)
    return 0 if agree else 1


if __name__ == "__main__":
    sys.exit(main())
