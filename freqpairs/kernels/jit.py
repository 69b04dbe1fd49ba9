"""What is needed to declare a kernel: the decorators, the array types, and two helpers for laying out arrays.

`loader` does the compiling and caching behind the decorators.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Annotated, Any, TypeVar, cast, get_args

import numpy as np
from numpy.typing import NDArray

from freqpairs.kernels.loader.arguments import checked, type_of, words_of
from freqpairs.kernels.loader.machine_code import MachineFunction, load

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])
# A kernel may write only to parameters with these annotations: `Out` is an array, and `Outs` is a tuple of arrays.
Out = Annotated[Array, "written"]
Outs = Annotated[tuple[Array, ...], "written"]

# Numba tests every signed index for being negative, and turns a mix of signed and unsigned numbers into floats.
# The hottest loops therefore do all their arithmetic in `u64`.
u64 = np.uint64
ONE = u64(1)


def kernel(function: Function) -> Function:
    """Run a function as machine code, without the GIL. It is compiled once for each combination of array types.

    It takes 1-D arrays, tuples of them, and integers or bools, which arrive as signed 64-bit integers. It returns
    nothing, an `int` or a tuple of them, as it is annotated. It cannot allocate memory. It checks its indexes only
    under `NUMBA_BOUNDSCHECK=1`, and one that is out of bounds then raises a `RuntimeError`.
    """
    *parameter_types, return_type = function.__annotations__.values()
    is_written = [annotation in (Out, Outs) for annotation in parameter_types]
    result_count = _count_results(return_type)
    loaded: dict[tuple[Any, ...], MachineFunction] = {}

    @functools.wraps(function)
    def call(*given: Any) -> Any:
        # This list keeps any copies alive while the machine code reads them.
        arguments = [checked(argument, written) for argument, written in zip(given, is_written, strict=True)]
        signature = tuple(map(type_of, arguments, is_written))
        words = [word for argument in arguments for word in words_of(argument)]
        if signature not in loaded:
            loaded[signature] = load(function, signature, result_count, len(words))
        # The machine code writes one result even if the kernel returns nothing.
        results = (ctypes.c_int64 * max(1, result_count))()
        exception = ctypes.c_void_p()
        status = loaded[signature](results, ctypes.byref(exception), *words)
        if status != 0:
            raise RuntimeError(f"the kernel {function.__name__} raised an exception, such as an index out of bounds")
        if result_count == 0:
            return None
        return results[0] if result_count == 1 else tuple(results)

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """Mark a helper that only kernels call. It is compiled into each of them."""
    function.compiled_as = "helper"  # type: ignore[attr-defined]
    return function


def instruction(function: Function) -> Function:
    """Mark a stub that only kernels call. Its code is the function of the same name in `loader.intrinsics`."""
    function.compiled_as = "instruction"  # type: ignore[attr-defined]
    return function


def offsets_of(lengths: Array, dtype: type[np.integer[Any]] = np.int64) -> Array:
    """Return where each of some consecutive runs starts, followed by where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def index_type(largest: int) -> type[np.unsignedinteger[Any]]:
    """Return the type for codes or ranks up to `largest`. Where 16 bits hold them, they take half the memory."""
    return np.uint16 if largest < 1 << 16 else np.uint32


def _count_results(return_type: Any) -> int:
    if return_type is None:
        return 0
    if return_type is int:
        return 1
    return len(get_args(return_type))
