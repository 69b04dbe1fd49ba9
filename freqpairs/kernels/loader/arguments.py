"""Check the arguments of a kernel, and flatten them to the 64-bit words that its machine code takes.

The order of the words is Numba's internal calling convention, which `compiler` checks for each kernel that it compiles.
The public convention, `cfunc`, does not serve: its wrapper prints an exception and then returns as if all were well,
and it calls helpers that exist only once Numba is imported.
"""

import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

# The words that stand for one array, in order, under Numba's names for them.
ARRAY_FIELDS = "meminfo", "parent", "nitems", "itemsize", "data", "shape", "strides"
POINTER_FIELDS = "meminfo", "parent", "data"


class ArrayType(NamedTuple):
    dtype: np.dtype[Any]
    is_written: bool


def checked(argument: Any, is_written: bool) -> Any:
    """Return the argument in a form that is safe to pass. An input that is strided or unaligned is copied."""
    if isinstance(argument, tuple):
        return tuple(checked(member, is_written) for member in argument)
    if not isinstance(argument, np.ndarray):
        number = int(argument) if isinstance(argument, np.bool_) else operator.index(argument)
        if not -(1 << 63) <= number < 1 << 63:
            raise OverflowError(f"a kernel's integer must fit in 64 bits, but got {number}")
        return number
    if argument.ndim != 1 or argument.dtype.kind not in "biuf" or not argument.dtype.isnative:
        raise TypeError(f"a kernel's array must be 1-D and of numbers, but got {argument.ndim}-D of {argument.dtype}")
    flags = argument.flags
    is_plain = flags.c_contiguous and flags.aligned
    if is_written and not (is_plain and flags.writeable):
        raise ValueError("a kernel's output must be contiguous, aligned and writable")
    return argument if is_plain else argument.copy()


def type_of(argument: Any, is_written: bool) -> Any:
    """Return what the machine code depends on: `int`, an `ArrayType`, or a tuple of these."""
    if isinstance(argument, tuple):
        return tuple(type_of(member, is_written) for member in argument)
    if isinstance(argument, int):
        return int
    return ArrayType(argument.dtype, is_written)


def words_of(argument: Any) -> Iterator[int]:
    """Flatten an argument. An integer is one word, and an array has a word for each of `ARRAY_FIELDS`."""
    if isinstance(argument, tuple):
        for member in argument:
            yield from words_of(member)
    elif isinstance(argument, int):
        yield argument
    else:
        meminfo = parent = 0  # A kernel counts no references, so it never follows these pointers.
        length, itemsize = len(argument), argument.itemsize
        yield from (meminfo, parent, length, itemsize, argument.ctypes.data, length, itemsize)
