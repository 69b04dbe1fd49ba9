"""Small operations on Arrow arrays that the steps and their kernels share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa
import pyarrow.compute as pc

Kernel = Callable[..., pa.Array]


def spread(values: pa.Array, codes: npt.NDArray[Any]) -> pa.Array:
    """Return `values.take(codes)`. Booleans go through NumPy, as Arrow takes them a bit at a time, which is slower."""
    if values.type != pa.bool_():
        return values.take(codes)

    def bits(flags: pa.Array) -> pa.Buffer:
        return pa.py_buffer(np.packbits(as_flags(flags).take(codes, mode="clip"), bitorder="little"))

    validity = bits(values.is_valid()) if values.null_count else None
    return pa.Array.from_buffers(values.type, len(codes), [validity, bits(values)])


def all_valid(arrays: list[pa.Array]) -> pa.Array:
    """Mark the rows in which no array is null."""
    return reduce(pc.and_, (values.is_valid() for values in arrays))


def decoded(values: pa.Array, data_type: pa.DataType) -> pa.Array:
    """Return the values in this type, and without a dictionary."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    return values if values.type == data_type else values.cast(data_type, safe=False)


def as_flags(values: pa.Array) -> npt.NDArray[np.bool_]:
    """Convert booleans to NumPy's, with false for null."""
    filled = pc.and_kleene(values, values.is_valid()) if values.null_count else values
    bits = np.frombuffer(filled.buffers()[1] or b"", np.uint8)
    return np.unpackbits(bits, count=filled.offset + len(filled), bitorder="little")[filled.offset :].view(np.bool_)


def each_distinct(values: pa.Array, function: Callable[[Any], Any], data_type: pa.DataType) -> pa.Array:
    """Call Python once for each distinct value that is not null."""
    encoded = values.dictionary_encode()
    return pa.array([function(value) for value in encoded.dictionary.to_pylist()], data_type).take(encoded.indices)


def only_where(flags: pa.Array, values: pa.Array) -> pa.Array:
    """Keep the values whose flag is true, and make the others null."""
    return values if flags.true_count == len(flags) else pc.if_else(flags, values, pa.scalar(None, values.type))
