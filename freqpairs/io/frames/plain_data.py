"""Turn what a notebook holds outside of tables into tables: lists of baskets, matrices, lists of ids and mappings."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays.types import is_list
from freqpairs.errors import UsageError, printable
from freqpairs.io.frames.conversion import CONVERSION_ERRORS, from_objects, from_pandas, from_polars, is_collection
from freqpairs.io.frames.libraries import package_of
from freqpairs.kernels.jit import offsets_of

# The one column of a table that is made of baskets.
ITEMS_COLUMN = "items"
# The brackets keep these from matching --item-col, which would make that column the ids.
_ID_COLUMN, _NAME_COLUMN = "(id)", "(name)"


def is_matrix(data: Any) -> bool:
    """Whether it is a SciPy sparse matrix, or a NumPy array of numbers with rows and columns."""
    if isinstance(data, np.ndarray):
        return data.ndim == 2 and data.dtype.kind in "biuf"
    return is_sparse(data)


def is_sparse(data: Any) -> bool:
    return package_of(data) == "scipy" and hasattr(data, "tocsr")


def baskets_of_matrix(matrix: Any) -> pa.Array:
    """A row is a basket, and its items are the numbers of the columns in which it has more than 0."""
    if matrix.ndim != 2:
        raise UsageError("a matrix needs a row for each basket and a column for each item. Give data.reshape(1, -1)")
    if isinstance(matrix, np.ndarray):
        is_held = np.asarray(matrix) > 0
        return pa.LargeListArray.from_arrays(offsets_of(is_held.sum(axis=1)), is_held.nonzero()[1])
    rows = matrix.tocsr()
    if not rows.data.min(initial=1) > 0:
        # A cell may be stored although it is 0, or in several parts that add up. The caller's matrix is left as it is.
        rows = rows.copy() > 0
    return pa.LargeListArray.from_arrays(rows.indptr.astype(np.int64), rows.indices)


def baskets_of(data: Iterable[Any]) -> pa.ChunkedArray:
    """Convert baskets that are lists, tuples, sets or arrays. `data` may be a Series of them."""
    try:
        baskets = _as_column(data)
    except CONVERSION_ERRORS as error:
        raise UsageError(
            f"the baskets must all be lists, with items of one type ({printable(str(error))[:200]})",
            "Convert them with [[str(item) for item in basket] for basket in data]. If they are rows of a table, "
            "give pandas.DataFrame(data, columns=['order', 'item']), with --basket-col and --item-col",
        ) from None
    if pa.types.is_struct(baskets.type):
        raise UsageError(
            "the baskets are dicts, but must be lists",
            "If they are rows of a table, give pandas.DataFrame(data), with --basket-col and --item-col. If their "
            "keys are the items, give [list(basket) for basket in data]",
        )
    if pa.types.is_null(baskets.type) or (is_list(baskets.type) and pa.types.is_null(baskets.type.value_type)):
        return baskets.cast(pa.list_(pa.string()))  # With no item at all, nothing tells their type.
    if not is_list(baskets.type):
        raise UsageError(
            f"the {type(data).__name__} holds single values, but each basket must be a list",
            "For items in text, give [text.split(',') for text in data]. For an item a row, give the whole table, "
            "with --basket-col and --item-col",
        )
    _refuse_one_hot(baskets)
    return baskets


def table_of_ids(ids: Iterable[Any]) -> pa.Table:
    return pa.table({_ID_COLUMN: column_of_ids(ids)})


def table_of_labels(names_by_id: Any) -> pa.Table:
    """Convert a mapping, or a pandas Series whose index holds the ids."""
    if isinstance(names_by_id, Mapping):
        ids, names = names_by_id.keys(), names_by_id.values()
    else:
        ids, names = names_by_id.index, names_by_id
    return pa.table({_ID_COLUMN: column_of_ids(ids), _NAME_COLUMN: column_of_ids(names)})


def column_of_ids(ids: Iterable[Any]) -> pa.ChunkedArray:
    """Ids are matched across types, so those of mixed types can all become text."""
    ids = ids if is_collection(ids) else list(ids)
    try:
        column = _as_column(ids)
    except CONVERSION_ERRORS:
        column = pa.chunked_array([[None if each is None else str(each) for each in ids]], pa.string())
    return column.cast(pa.string()) if pa.types.is_null(column.type) else column


def is_path(value: Any) -> bool:
    return isinstance(value, str | bytes | os.PathLike)


def _as_column(values: Any) -> pa.ChunkedArray:
    package = package_of(values)
    if isinstance(values, pa.Array | pa.ChunkedArray):
        column = values
    elif package == "pandas":
        column = from_pandas(values)
    elif package == "polars":
        column = from_polars(values)
    elif is_matrix(values) and values.size:
        column = pa.FixedSizeListArray.from_arrays(np.asarray(values).ravel(), values.shape[1])
    else:
        column = from_objects(values.tolist() if isinstance(values, np.ndarray) else list(values))
    return column if isinstance(column, pa.ChunkedArray) else pa.chunked_array([column])


def _refuse_one_hot(baskets: pa.ChunkedArray) -> None:
    """Rows of one length that repeat 0, or hold booleans, have a place for each item. Their values are not items."""
    item_type = baskets.type.value_type
    if not (pa.types.is_boolean(item_type) or pa.types.is_integer(item_type) or pa.types.is_floating(item_type)):
        return
    lengths = pc.min_max(pc.list_value_length(baskets)).as_py()
    if lengths["min"] != lengths["max"] or not lengths["max"]:
        return
    values = np.asarray(pc.list_flatten(baskets).drop_null())
    is_flags = pa.types.is_boolean(item_type) or (lengths["max"] > 2 and np.isin(values, (0, 1)).all())
    if is_flags or np.count_nonzero(values == 0) > len(baskets):
        raise UsageError(
            "the rows have one length and hold flags or many zeros, so they look like a matrix and not like baskets",
            "If each column is an item, give numpy.array(data) with --one-hot. If 0 only pads the baskets, give "
            "[[item for item in row if item] for row in data]",
        )
