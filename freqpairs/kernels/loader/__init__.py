"""Compile kernels with Numba, keep their machine code on disk, and call it without importing Numba again.

Numba's own cache would cost every process the import of Numba, which takes longer than most jobs. The rest of the
package reaches the loader only through `freqpairs.kernels.jit`.

- `arguments` checks a call's arguments and lays them out as the machine code expects.
- `machine_code` finds a kernel in `disk_cache`, or has it compiled, and loads it.
- `compiler` and `intrinsics` are the only modules that import Numba.
"""
