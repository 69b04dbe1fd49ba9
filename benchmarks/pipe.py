"""Time and memory of a run that reads a pipe, against the same run on the file. See docs/performance.md.

python -m benchmarks.pipe
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks import workloads


def write_input(folder: Path, size: int) -> Path:
    """Repeat the baskets of `clicks` until the file has at least `size` bytes."""
    workloads.write(workloads.SHAPES["clicks"], folder / "clicks", scale=1, seed=2)
    baskets = (folder / "clicks.dat").read_bytes()
    path = folder / "input.dat"
    with path.open("wb") as file:
        while file.tell() < size:
            file.write(baskets)
        os.fsync(file.fileno())  # Otherwise the first run would share the machine with this write.
    return path


def measure(path: Path, *, piped: bool) -> tuple[float, int]:
    """Seconds from the start of a process to its end, and its peak of resident bytes. Linux only."""
    command = [sys.executable, "-m", "freqpairs", "mine", "-" if piped else str(path), "--min-support", "0.01%"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        assert process.stdin
        if piped:
            with path.open("rb") as file:
                shutil.copyfileobj(file, process.stdin)
        process.stdin.close()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit("the run failed")
    return time.perf_counter() - started, usage.ru_maxrss << 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=1)
    parser.add_argument("--runs", type=int, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        # A child inherits its parent's peak of memory, so another process generates the input.
        with ProcessPoolExecutor(1) as other:
            path = other.submit(write_input, Path(folder), int(arguments.gigabytes * 1e9)).result()
        measure(Path(folder) / "clicks.dat", piped=False)  # This compiles the kernels, if they are not cached.
        for _ in range(arguments.runs):
            for name, piped in ("file", False), ("pipe", True):
                seconds, peak = measure(path, piped=piped)
                print(f"{name}: {path.stat().st_size / 1e9:.2f} GB, {seconds:.1f} s, {peak >> 20} MB", flush=True)


if __name__ == "__main__":
    main()
