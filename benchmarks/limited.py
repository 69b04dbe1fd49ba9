"""Run the command line as if on a machine with other cores and memory.

python benchmarks/limited.py CORES GIGABYTES mine ...

The run sees as free what its own resident memory leaves of the limit. Nothing enforces the limit, so compare the peak
with it. Linux only.
"""

import mmap
import sys
from pathlib import Path

from freqpairs.backends import machine
from freqpairs.cli import run


def pretend(cores: int, limit: int) -> None:
    def memory() -> machine.Memory:
        resident = int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
        return machine.Memory(limit, max(0, limit - resident))

    machine.cores = lambda: cores
    machine.memory = memory


if __name__ == "__main__":
    pretend(int(sys.argv.pop(1)), int(float(sys.argv.pop(1)) * 2**30))
    run()
