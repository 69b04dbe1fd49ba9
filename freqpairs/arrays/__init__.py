"""Arrow arrays: `plain`, which every array from outside passes through, and what all layers do with them after."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.types import is_list, plain_type, with_values
from freqpairs.errors import UsageError, excerpt
from freqpairs.kernels.baskets import take_baskets
from freqpairs.kernels.encoding import spans_of
from freqpairs.kernels.jit import Array

_TEXTS = pa.string(), pa.binary()
_LARGE_TEXTS = pa.large_string(), pa.large_binary()


def plain(array: pa.Array, data_type: pa.DataType | None = None, *, exact_column: str | None = None) -> pa.Array:
    """The same values in the plain type `data_type`, laid out as kernels and Arrow's functions expect them.

    Every array from outside passes through here. One that is already plain is returned as it is. Text that is a
    dictionary stays one. Times are cut to microseconds, but if that changes the column `exact_column`, it is refused.

    >>> pc.ascii_lower(plain(pa.array(["Tea", "Jam", "Egg"], pa.large_string())[1:])).to_pylist()
    ['jam', 'egg']
    """
    if data_type is None:
        data_type = plain_type(array.type)
    if isinstance(array.type, pa.BaseExtensionType):
        return plain(array.storage, data_type, exact_column=exact_column)
    if pa.types.is_run_end_encoded(array.type):
        values = plain(array.values, data_type, exact_column=exact_column)
        rows = np.arange(array.offset, array.offset + len(array))
        return values.take(np.searchsorted(array.run_ends, rows, "right"))
    if pa.types.is_dictionary(array.type):
        return _from_dictionary(array.indices, plain(array.dictionary, data_type, exact_column=exact_column))
    if is_list(array.type) and is_list(data_type):
        values = pc.list_flatten(array)
        plain_values = plain(values, data_type.value_type, exact_column=exact_column)
        return array if array.type == data_type and plain_values is values else with_values(array, plain_values)
    if pa.types.is_struct(array.type):
        return _plain_struct(array, data_type)
    if pa.types.is_timestamp(array.type) and array.type.unit == "ns":
        array = _in_whole_microseconds(array, exact_column)
    if array.type in _LARGE_TEXTS:  # A slice may lie further into its buffer than 32 bits can count.
        array = _with_own_text(array)
    if array.type != data_type:
        array = array.cast(data_type)
    # Arrow's case functions misread text that is no slice, and yet starts in the middle of its buffer.
    return _with_own_text(array) if data_type in _TEXTS and array.offset == 0 else array


def plain_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    data_type = plain_type(column.type)
    return pa.chunked_array([plain(chunk, data_type) for chunk in column.chunks] or [pa.nulls(0, data_type)])


def _with_own_text(texts: pa.Array) -> pa.Array:
    """The same texts, in a buffer that starts with the first of them. Their bytes are not copied."""
    data, starts, ends = spans_of(texts)
    if not len(texts) or starts[0] == 0:
        return texts
    offsets = np.zeros(len(texts) + 1, ends.dtype)
    np.subtract(ends, starts[0], out=offsets[1:])
    validity = texts.is_valid().buffers()[1] if texts.null_count else None
    buffers = [validity, pa.py_buffer(offsets), pa.py_buffer(data[starts[0] : ends[-1]])]
    return pa.Array.from_buffers(texts.type, len(texts), buffers, texts.null_count)


def _from_dictionary(indices: pa.Array, values: pa.Array) -> pa.Array:
    """Text stays a dictionary, with 32-bit indices and no null among its values. Anything else is decoded."""
    if values.type not in _TEXTS:
        return values.take(indices)
    indices = indices.cast(pa.int32())
    if values.null_count:
        indices = pc.if_else(values.is_valid().take(indices), indices, None)
        values = values.fill_null("")
    return pa.DictionaryArray.from_arrays(indices, values, safe=False)


def _plain_struct(structs: pa.Array, data_type: pa.DataType) -> pa.Array:
    if structs.type != data_type:
        structs = structs.cast(data_type, safe=False)
    fields = [structs.field(index) for index in range(data_type.num_fields)]
    plain_fields = list(map(plain, fields))
    if all(after is before for before, after in zip(fields, plain_fields, strict=True)):
        return structs
    return pa.StructArray.from_arrays(plain_fields, fields=list(data_type), mask=structs.is_null())


def _in_whole_microseconds(times: pa.Array, exact_column: str | None) -> pa.Array:
    whole = pc.floor_temporal(times.cast(pa.timestamp("ns")), unit="microsecond").cast(times.type)
    if exact_column is not None and not whole.equals(times):  # Rounding could make two of them one.
        raise UsageError(f"the column {excerpt(exact_column)} has times finer than microseconds. Save it as integers")
    return whole


def take(column: pa.Array, chosen: Array) -> pa.Array:
    """Like Arrow's own, which for text is several times slower, as it grows its buffer by copying."""
    if column.type != pa.string() or column.null_count or not len(chosen):
        return column.take(chosen)
    _, bounds, data = column.buffers()
    bounds = np.frombuffer(bounds, np.int32, column.offset + len(column) + 1)[column.offset :]
    offsets, text = take_baskets(bounds, np.frombuffer(data or b"", np.uint8), chosen.astype(np.int32, copy=False))
    return pa.StringArray.from_buffers(len(chosen), pa.py_buffer(offsets), pa.py_buffer(text))


def distinct(column: pa.Array, firsts: Array) -> pa.Array:
    """The values at the places where `encode` first saw them."""
    return column if len(firsts) == len(column) else take(column, firsts)


def text_lengths(column: pa.Array, chosen: Array) -> Array:
    """The bytes of the chosen values, which are none unless they are text."""
    if column.type not in _TEXTS:
        return np.zeros(len(chosen), np.int32)
    _, starts, ends = spans_of(column)
    lengths: Array = ends.take(chosen) - starts.take(chosen)
    return lengths


def python_values(column: pa.Array | pa.ChunkedArray) -> list[Any]:
    """Dates beyond Python's range come as text.

    >>> python_values(pa.array([3_000_000], pa.date32()))
    ['10183-09-21']
    """
    try:
        return list(column.to_pylist())
    except (OverflowError, ValueError):
        return list(column.cast(pa.string()).to_pylist())
