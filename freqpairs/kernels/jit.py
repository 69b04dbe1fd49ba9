"""How kernels are compiled, and the two machine instructions that Numba does not offer."""

import hashlib
import os
import sys
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# Numba checks signed indexes for wrapping around, and turns a mix of signed and unsigned numbers into floats.
# So the hottest loops count in `u64` alone.
u64 = np.uint64
ONE = u64(1)


def kernel(function: Function) -> Function:
    """Compile on first use, and keep the machine code in the user's cache folder if that can be written."""
    source = _lasting_copy(function.__module__)
    if source:
        function.__code__ = function.__code__.replace(co_filename=source)
    return cast(Function, numba.njit(function, cache=source is not None))


@cache
def _lasting_copy(module: str) -> str | None:
    """Numba caches beside a kernel's source, which Spark ships to a new place for every job. So give it one that stays.

    The copy is never run. Its folder is named by its contents, and those of this file, which kernels inline.
    """
    source, shared = (each.__loader__.get_data(each.__file__) for each in (sys.modules[module], sys.modules[__name__]))  # type: ignore[union-attr]
    try:
        home = Path(os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        copy = home.absolute() / "freqpairs" / hashlib.sha256(source + shared).hexdigest()[:16] / f"{module}.py"
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            (draft := copy.with_name(uuid.uuid4().hex)).write_bytes(source)
            draft.replace(copy)
    except (OSError, RuntimeError):  # a read-only home, or none
        return None
    return str(copy) if os.access(copy.parent, os.W_OK) else None


def inlined(function: Function) -> Function:
    """Mark a small helper of kernels."""
    return cast(Function, numba.njit(function, inline="always"))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    return builder.gep(array.data, [context.cast(builder, arguments[1], signature.args[1], numba.intp)])


def _type_prefetch(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.bitcast(_address(context, builder, signature, arguments), cgutils.voidptr_t)
        function_type = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, function_type, "llvm.prefetch.p0")
        for_reading, into_every_level, as_data = (cgutils.int32_t(flag) for flag in (0, 3, 1))
        builder.call(function, [address, for_reading, into_every_level, as_data])

    return numba.void(array, index), generate


def _type_load_word(_: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        return builder.load(builder.bitcast(address, ir.IntType(64).as_pointer()), align=1)

    return numba.uint64(array, index), generate


# Start loading `array[index]` into the cache. Harmless out of bounds.
prefetch: Callable[[Array, Any], None] = intrinsic(_type_prefetch)
# The eight bytes from `array[index]` on, as one little-endian number.
load_word: Callable[[Array, Any], np.uint64] = intrinsic(_type_load_word)


@inlined
def mix(word: Any) -> Any:
    """Scramble 64 bits one to one, the same way in every process (the SplitMix64 finaliser)."""
    word = (word ^ (word >> u64(30))) * u64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> u64(27))) * u64(0x94D049BB133111EB)
    return word ^ (word >> u64(31))


def offsets_of(lengths: Array, dtype: type[np.integer[Any]] = np.int64) -> Array:
    """Where each of some consecutive runs starts, and then where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, dtype)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def index_type(largest: int) -> type[np.unsignedinteger[Any]]:
    """Halve the bytes of codes and ranks wherever 16 bits hold them."""
    return np.uint16 if largest < 1 << 16 else np.uint32
