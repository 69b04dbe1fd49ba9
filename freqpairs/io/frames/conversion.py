"""Convert a column of a pandas or Polars frame to Arrow.

A column whose values have no common type raises one of Arrow's errors, or a TypeError.
"""

import contextlib
import datetime
import math
from collections.abc import Collection, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from freqpairs.arrays.types import is_list
from freqpairs.kernels.jit import offsets_of

CONVERSION_ERRORS = pa.ArrowException, TypeError, OverflowError, UnicodeError
# pandas' spans of time and of numbers, such as those of `pandas.cut`, are taken as the text that they print as.
_SPANS = "Period", "Interval"


def is_collection(value: Any) -> bool:
    """Whether it is a list, a tuple, a set or any library's array, and so may be a basket."""
    return isinstance(value, Collection) and not isinstance(value, (str, bytes, bytearray, Mapping))


def from_pandas(column: Any) -> pa.Array | pa.ChunkedArray:
    """Convert a Series or an Index."""
    if hasattr(column.dtype, "fill_value"):  # Only a sparse column has one.
        column = column.array.to_dense()
    if column.dtype == object:
        return from_objects(np.asarray(column))
    if column.dtype.name.startswith("interval"):
        column = column.astype("category")
    if column.dtype.name == "category" and _needs_own_conversion(column.dtype.categories.dtype):
        codes = getattr(column, "array", column).codes
        return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), _categories(column.dtype.categories))
    return pa.array(column, from_pandas=True)


def _needs_own_conversion(dtype: Any) -> bool:
    return bool(dtype.name.startswith(("object", "interval")))


def _categories(categories: Any) -> pa.Array:
    if categories.dtype.name.startswith("interval"):
        return pa.array(map(str, categories), pa.string())
    return _in_one_piece(categories)


def from_polars(column: Any) -> pa.Array | pa.ChunkedArray:
    import polars

    # Polars exports Python objects as their addresses.
    return from_objects(column.to_list()) if column.dtype == polars.Object else column.to_arrow()


def from_objects(cells: Any) -> pa.Array | pa.ChunkedArray:
    """Convert Python objects, with Arrow's own fast conversion where that is safe.

    It is not safe for dates and times, where Arrow silently forces all values into the type of the first.
    """
    with contextlib.suppress(pa.ArrowInvalid, pa.ArrowTypeError):
        array = pa.array(cells, from_pandas=True)
        if not _holds_times(array.type) or set(map(type, cells)) <= {datetime.date, type(None)}:
            return array
    return _cell_by_cell([None if _is_missing(cell) else cell for cell in cells])


def _in_one_piece(cells: Any) -> pa.Array:
    array = from_objects(cells)
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _holds_times(data_type: pa.DataType) -> bool:
    if is_list(data_type):
        return _holds_times(data_type.value_type)
    if pa.types.is_struct(data_type):
        return any(_holds_times(field.type) for field in data_type)
    return bool(pa.types.is_temporal(data_type))


def _is_missing(cell: Any) -> bool:
    return type(cell).__name__ in ("NAType", "NaTType") or (isinstance(cell, float) and math.isnan(cell))


def _cell_by_cell(cells: Sequence[Any]) -> pa.Array:
    """Convert what Arrow refuses or would change, by looking at the type of every cell."""
    present = [cell for cell in cells if cell is not None]
    families = set(map(_family_of, present))
    if len(families) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(families))}")
    is_null = pa.array([cell is None for cell in cells], pa.bool_())
    if families == {"lists"}:
        offsets = offsets_of(np.array([0 if cell is None else len(cell) for cell in cells]))
        return pa.LargeListArray.from_arrays(offsets, _flattened(present), mask=is_null)
    if families == {"dicts"}:
        names = list(dict.fromkeys(chain.from_iterable(present)))
        fields = [_in_one_piece([(cell or {}).get(name) for cell in cells]) for name in names]
        return pa.StructArray.from_arrays(fields, names, mask=is_null)
    if families == {"periods or intervals"}:
        return pa.array([None if cell is None else str(cell) for cell in cells])
    if families & {"dates with no zone", "zoned times"} and any(
        isinstance(cell, datetime.datetime) for cell in present
    ):
        unit = "ns" if any(getattr(cell, "nanosecond", 0) for cell in present) else "us"
        zone = "UTC" if "zoned times" in families else None
        return pa.array(map(_with_a_time, cells), pa.timestamp(unit, zone))
    return pa.array(cells, from_pandas=True)


def _flattened(lists: Sequence[Any]) -> pa.Array:
    """The values of all the lists. pandas' own arrays, as `groupby().unique()` makes, are slow to iterate over."""
    if all(hasattr(each, "__arrow_array__") for each in lists):
        columns = [each.__arrow_array__() for each in lists]
        if len({column.type for column in columns}) == 1:
            chunks = (column.chunks if isinstance(column, pa.ChunkedArray) else [column] for column in columns)
            return pa.chunked_array(chain.from_iterable(chunks), columns[0].type).combine_chunks()
    return _in_one_piece(
        list(chain.from_iterable(each.tolist() if hasattr(each, "tolist") else each for each in lists))
    )


def _family_of(cell: Any) -> str:
    """Name the family of a cell's type, as a message would. Only values of one family can share a column."""
    if isinstance(cell, datetime.date):
        return "zoned times" if getattr(cell, "tzinfo", None) else "dates with no zone"
    if isinstance(cell, datetime.time):
        return "times of day"
    if is_collection(cell):
        return "lists"
    if isinstance(cell, dict):
        return "dicts"
    return "periods or intervals" if type(cell).__name__ in _SPANS else "other values"


def _with_a_time(cell: datetime.date | None) -> datetime.datetime | None:
    if cell is None or isinstance(cell, datetime.datetime):
        return cell
    return datetime.datetime.combine(cell, datetime.time())
