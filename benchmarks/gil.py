"""Measure the share of CPU time that holds the GIL, imports aside. It limits what more cores can gain.

py-spy samples one run for the thread that holds the GIL, and another for all threads that are running.
"""

import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pyarrow import csv

from benchmarks import awkward, cases

SAMPLES_PER_SECOND = 250
FILES = 10
CSV_ROWS = 5 * awkward.MILLION
OTHER_COLUMNS = 20


def clicks_files(data: Path, seed: int) -> list[str]:
    """Ten files, each of them the workload `clicks`."""
    case = cases.generated("clicks", data, seed)
    folder = Path(case.path).with_name(f"clicks-{FILES}-files")
    folder.mkdir(exist_ok=True)
    for number in range(FILES):
        if not (path := folder / f"{number}.dat").exists():
            path.hardlink_to(case.path)
    return [str(folder), "--min-count", str(FILES * case.min_count)]


def wide_csv(data: Path, seed: int) -> list[str]:
    """Order lines with twenty columns besides the basket and the item."""
    path = data / f"awkward-{seed}" / "wide.csv"
    if not (done := path.with_suffix(".done")).exists():
        rng = np.random.default_rng(seed)
        table = awkward.orders(rng, CSV_ROWS)
        for number in range(OTHER_COLUMNS):
            table = table.append_column(f"c{number}", [rng.integers(100_000, size=CSV_ROWS, dtype=np.int32)])
        path.parent.mkdir(parents=True, exist_ok=True)
        csv.write_csv(table, path)
        done.touch()
    return [str(path), "--basket-col", "basket", "--item-col", "item", "--min-count", "20"]


INPUTS = {"clicks": clicks_files, "csv": wide_csv}


def samples(command: Sequence[str], *flags: str) -> Counter[str]:
    """Count py-spy's samples by the innermost line of freqpairs, and leave out those taken during an import."""
    with tempfile.NamedTemporaryFile("r") as stacks:
        record = ["py-spy", "record", "--format", "raw", "--full-filenames", "--nonblocking", "--output", stacks.name]
        subprocess.run([*record, "--rate", str(SAMPLES_PER_SECOND), *flags, "--", *command], capture_output=True)
        counts = Counter[str]()
        for line in stacks:
            stack, _, count = line.rpartition(" ")
            ours = [frame for frame in stack.split(";") if "/freqpairs/" in frame]
            if ours and "importlib._bootstrap" not in stack:
                counts[ours[-1].rpartition("/freqpairs/")[2].rstrip(")")] += int(count)
    if not counts:
        raise SystemExit("py-spy took no samples. It needs permission to read another process")
    return counts


def main() -> None:
    parser = cases.parser(__doc__)
    parser.add_argument("names", nargs="*", default=list(INPUTS))
    parser.add_argument("--lines", type=int, default=5, help="how many of the lines that hold it longest to show")
    args = parser.parse_args()
    for name in args.names:
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "freqpairs", "mine", *INPUTS[name](args.data, args.seed)]
            command += ["--output", f"{scratch}/out", "--overwrite"]
            subprocess.run(command, capture_output=True, check=True)  # This compiles any kernel that is not cached.
            holding, running = samples(command, "--gil"), samples(command).total()
        print(f"{name}: {holding.total() / running:.1%} of {running:,} samples hold the GIL\n")
        lines = [[line, f"{count / running:.1%}"] for line, count in holding.most_common(args.lines)]
        cases.print_table(["Line", "Share of CPU time"], lines)


if __name__ == "__main__":
    main()
