"""Default `recommend` against similaripy's P3 alpha, the fastest peer found, each from the same file to Parquet."""

import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import similaripy

from benchmarks import cases, machine_peers, sessions
from benchmarks.cases import Case

PER_ITEM = 10


def p3alpha(case: Case, output: Path) -> None:
    matrix, names = machine_peers.read_matrix(case, np.float32)
    # An item is among its own neighbours, so one more is asked for.
    scores = similaripy.p3alpha(matrix.T, k=PER_ITEM + 1, verbose=False)
    is_pair = (scores.row != scores.col) & (scores.data > 0)
    items, partners = (machine_peers.named(codes[is_pair], names) for codes in (scores.row, scores.col))
    pq.write_table(pa.table({"item": items, "partner": partners, "score": scores.data[is_pair]}), output)


def seconds_of(work: Callable[[Path], object]) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        started = time.perf_counter()
        work(Path(scratch, "out"))
        return time.perf_counter() - started


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("inputs", nargs="*", default=["clicks", "orders"])
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    rows = []
    for name in args.inputs:
        case = cases.generated(name, args.data, args.seed)
        recommend = ["recommend", *case.arguments(), "--min-count", 2, "--per-item", PER_ITEM]
        contenders: list[Callable[[Path], object]] = [
            partial(sessions.run_command, recommend),
            partial(sessions.run_command, [*recommend, "--rank-by", "llr"]),
            partial(p3alpha, case),
        ]
        # They take turns, and the first round only warms up.
        _, *rounds = ([seconds_of(work) for work in contenders] for _ in range(args.repeats + 1))
        default, llr, peer = map(statistics.median, zip(*rounds, strict=True))
        rows.append([f"`{name}`", f"{default:.2f}", f"{llr:.2f}", f"{peer:.2f} ({peer / default:.1f}x)"])
    cases.print_table(["Warm seconds", "`recommend`", "With `--rank-by llr`", "similaripy"], rows)


if __name__ == "__main__":
    main()
