"""Time and memory on machines of other sizes, and on a large input. See docs/performance.md.

`cores` mines 20 million unsorted rows with each number of cores, under each limit of memory.
`large` mines 99 million baskets: a hundred hard links to `clicks`.
"""

import os
import resource
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks import cases, processes
from benchmarks.cases import Case
from freqpairs import read_summary

COPIES = 100
TIMEOUT = 240
COLUMNS = ["Seconds", "CPU seconds", "Peak MB", "Ran on", "Result"]


def on_this_machine() -> list[str]:
    return [sys.executable, "-P", "-m", "freqpairs"]


def on_machine(cores: int, gigabytes: float) -> list[str]:
    return [sys.executable, "-P", str(Path(__file__).with_name("limited.py")), str(cores), str(gigabytes)]


def measure(program: Sequence[str], case: Case, *options: str) -> list[str]:
    """Mine the case in a new process, and return the figures for `COLUMNS`."""
    with tempfile.TemporaryDirectory() as scratch:
        output = Path(scratch, "out")
        command = [*program, "mine", *case.arguments(), *case.threshold(), *options, "--output", str(output)]
        cpu_before = children_cpu_seconds()
        watched = processes.watch(command, TIMEOUT)
        cpu_seconds = children_cpu_seconds() - cpu_before
        peak = f"{watched.tree_bytes >> 20:,}"
        if watched.failure:
            return ["", "", peak, "", watched.failure]
        backend = read_summary((output / "_summary.json").read_text()).backend
        # Spark's workers are no children of this process, so their time is not known.
        cpu = f"{cpu_seconds:.1f}" if backend == "local" else ""
        return [f"{watched.seconds:.1f}", cpu, peak, backend, cases.fingerprint(output)]


def children_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def copies_of(case: Case) -> Case:
    """Return a folder of hard links to the case's file, at the same support."""
    path = Path(case.path)
    folder = path.with_name(f"{path.stem}-{COPIES}-links")
    folder.mkdir(exist_ok=True)
    for number in range(COPIES):
        link = folder / f"{number}{path.suffix}"
        if not link.exists():
            os.link(path, link)
    return Case(f"{COPIES} files of {case.name}", str(folder), case.min_count * COPIES)


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("table", choices=["cores", "large"])
    parser.add_argument("--cores", nargs="+", type=int, default=[2, 16, 64])
    parser.add_argument("--gigabytes", nargs="*", type=float, help="limits of memory (default: 2 5 20; large: 3)")
    parser.add_argument("--spark", action="store_true", help="mine the large input on local Spark")
    args = parser.parse_args()

    case = cases.generated("orders@0.67-scrambled" if args.table == "cores" else "clicks", args.data, args.seed)
    measure(on_this_machine(), case)  # This compiles the kernels, if they are not cached.
    rows = []
    if args.table == "cores":
        for gigabytes in args.gigabytes or [2, 5, 20]:
            for cores in args.cores:
                rows.append([f"{cores} cores, {gigabytes:g} GB", *measure(on_machine(cores, gigabytes), case)])
    elif args.spark:
        rows.append(["Local Spark", *measure(on_this_machine(), copies_of(case), "--master", "local[*]")])
    else:
        case = copies_of(case)
        rows.append(["This machine", *measure(on_this_machine(), case)])
        for gigabytes in [3] if args.gigabytes is None else args.gigabytes:
            rows.append([f"2 cores, {gigabytes:g} GB", *measure(on_machine(2, gigabytes), case)])
    cases.print_table(["Machine", *COLUMNS], rows)


if __name__ == "__main__":
    main()
