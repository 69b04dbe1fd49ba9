"""Past one machine: measure each plan's shuffle at many partitions, then model a billion baskets."""

from collections import Counter
from dataclasses import replace
from typing import Any

from pyspark.sql import SparkSession

from benchmarks import cases, sessions
from benchmarks.cases import Case
from freqpairs.backends import machine
from freqpairs.io.baskets import read_baskets
from freqpairs.io.source import Source
from freqpairs.options import Options
from freqpairs.spark.launch import backend_of
from freqpairs.stages.engine import Engine, stage_tasks
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import ItemCounts, Query
from freqpairs.stages.plan import Workload, choose_plan
from freqpairs.stages.tuning import Tuning

# These are numbers of baskets and of cores. The first is what `benchmarks.machines large --spark` measures.
MODELLED = (99 * 10**6, 2), (10**9, 100), (10**9, 1000)
TUNING = Tuning(machine.TASK_BYTES)
# Assumed, not measured: what one core gets of a cluster's network and storage, and the driver's cost for a task.
BYTES_A_SECOND = 50e6
SCHEDULING_SECONDS = 0.002


def last_shuffle(spark: SparkSession) -> tuple[int, int]:
    """The bytes that stage 2's owners read in the last run: in all, and by the one that read most."""
    store = sessions.status_store()
    jobs = store.jobsList(None)
    job = next(job for job in map(jobs.apply, range(jobs.size())) if "count pairs" in job.name())
    stage_ids = job.stageIds()
    tasks = store.taskList(max(map(stage_ids.apply, range(stage_ids.size()))), 0, 1 << 20)
    reads: list[Any] = [tasks.apply(index).taskMetrics().get().shuffleReadMetrics() for index in range(tasks.size())]
    sizes = [read.localBytesRead() + read.remoteBytesRead() for read in reads]
    return sum(sizes), max(sizes)


def stage_1(spark: SparkSession, case: Case) -> tuple[ItemCounts, int]:
    """What stage 1 finds, and the size of the packed baskets."""
    options = Options() if case.is_text else Options(basket_col=("basket",), item_col="item")
    backend = backend_of(spark)
    baskets = read_baskets(Source((case.path,)).open(options, TUNING, backend), options).baskets
    found = Engine(backend, baskets, TUNING, None).items(Query(Threshold(case.min_count)))
    backend.release()
    return found, found.census.nbytes


def workload(found: ItemCounts, factor: int = 1) -> Workload:
    """The same shape with `factor` times the baskets, at the same support."""
    items = replace(found.frequent, counts=found.frequent.counts * factor, baskets=found.frequent.baskets * factor)
    lengths = Counter({length: count * factor for length, count in found.census.lengths.items()})
    return Workload(items, items.matrix(mirrored=False), lengths)


def measure(spark: SparkSession, case: Case, partition_counts: list[int]) -> None:
    rows, (found, _), cluster = [], stage_1(spark, case), backend_of(spark).cluster
    for partitions in partition_counts:
        for plan in ("merge-counts", "route-baskets"):
            arguments = [
                "mine",
                *case.arguments(),
                "--min-count",
                case.min_count,
                "--partitions",
                partitions,
                "--plan",
                plan,
            ]
            head = sessions.once(arguments).summary.plan_details["merged_items"]
            total, largest = last_shuffle(spark)
            tuning = replace(TUNING, partitions=partitions)
            expected = choose_plan(workload(found), partitions, cluster, replace(tuning, plan=plan))
            chosen = choose_plan(workload(found), partitions, cluster, tuning).name == plan
            sizes = (f"{size / 1e6:,.1f}" for size in (total, expected.shuffle_bytes, largest))
            rows.append([f"{partitions}, {plan}{' (automatic)' * chosen}", f"{head:,}", *sizes])
    cases.print_table(
        [f"`{case.name}`: partitions, plan", "Merged items", "Shuffle MB", "Planner's MB", "Largest task MB"], rows
    )


def model(spark: SparkSession, case: Case) -> list[list[str]]:
    """Work per basket is as measured here, with the planner's cost of the shuffle changed to that of the new plan."""
    cluster = backend_of(spark).cluster
    seconds = sessions.timed(["mine", *case.arguments(), "--min-count", case.min_count])[0].summary.seconds
    found, nbytes = stage_1(spark, case)
    here = choose_plan(workload(found), stage_tasks(nbytes, cluster, TUNING), cluster, TUNING)
    core_seconds = (seconds["count_items"] + seconds["count_pairs"] - here.nanoseconds / 1e9) * cluster.slots
    rows = []
    for baskets, slots in MODELLED:
        factor = round(baskets / found.frequent.baskets.sum())
        large = cluster._replace(slots=slots)
        tasks = stage_tasks(nbytes * factor, large, TUNING)
        plan = choose_plan(workload(found, factor), tasks, large, TUNING)
        computing = core_seconds * factor / slots + plan.nanoseconds / 1e9
        computing += SCHEDULING_SECONDS * 3 * (tasks + plan.owners)
        moving = (2 * nbytes * factor + 2 * plan.shuffle_bytes) / slots / BYTES_A_SECOND
        figures = [
            baskets,
            slots,
            computing + moving,
            computing,
            plan.head,
            plan.owners,
            plan.shuffle_bytes / 1e9,
            plan.largest_task_bytes / 1e6,
        ]
        rows.append([f"`{case.name}`", *(f"{figure:,.0f}" for figure in figures)])
    return rows


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("--partitions", nargs="*", type=int, default=[2, 64, 512])
    args = parser.parse_args()
    spark = sessions.command_line_session()
    measure(spark, cases.generated("clicks", args.data, args.seed), args.partitions)
    rows = [
        row
        for name in ("clicks@10", "orders", "wide")
        for row in model(spark, cases.generated(name, args.data, args.seed))
    ]
    header = [
        "A model, not a measurement",
        "Baskets",
        "Cores",
        "Seconds",
        "Without network and storage",
        "Merged items",
        "Owners",
        "Shuffle GB",
        "Largest task MB",
    ]
    cases.print_table(header, rows)


if __name__ == "__main__":
    main()
