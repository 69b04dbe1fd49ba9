"""Search blocks of bytes without the GIL. Python's own searches hold it, so no other task could run meanwhile."""

import numpy as np

from freqpairs.kernels.jit import Array, kernel

# Python searches a shorter block sooner than a kernel is called.
SHORTEST_FOR_KERNEL = 1 << 18
# The kernel stops only between stretches of this many bytes, so that the loop over one can use vector instructions.
STRETCH = 1 << 12


def has_byte(block: bytes, byte: bytes) -> bool:
    """Whether the one byte `byte` is in the block."""
    if len(block) < SHORTEST_FOR_KERNEL:
        return byte in block
    return bool(_has_byte(np.frombuffer(block, np.uint8), ord(byte)))


def is_ascii(block: bytes) -> bool:
    return bool(np.frombuffer(block, np.uint8).max(initial=0) < 128)


@kernel
def _has_byte(data: Array, byte: int) -> int:
    for start in range(0, len(data), STRETCH):
        stretch = data[start : start + STRETCH]
        is_there = False
        for i in range(len(stretch)):
            is_there |= stretch[i] == np.uint8(byte)
        if is_there:
            return 1
    return 0
