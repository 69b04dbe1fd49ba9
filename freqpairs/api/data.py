"""Tell what kind of data a caller gave: as the input, as a table about items, or as carts."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.errors import UsageError
from freqpairs.io.frames import plain_data
from freqpairs.io.frames.conversion import is_collection
from freqpairs.io.frames.libraries import in_library, library_of, package_of, rereadable
from freqpairs.io.frames.plain_data import ITEMS_COLUMN, is_path
from freqpairs.io.source import Source, is_spark_frame

CART_COLUMN = "cart"


class PlainCarts(NamedTuple):
    """Carts that came without column names, as a table with the columns CART_COLUMN and ITEMS_COLUMN."""

    table: pa.Table
    is_single: bool  # The caller gave the items of one cart, which then needs no key in the answer.


def source_of(data: Any, command: str, *, one_hot: bool) -> Source:
    """With `one_hot`, an array of numbers is a matrix with a column for each item."""
    if isinstance(data, Source):
        return data
    if is_spark_frame(data):
        if data.isStreaming:
            raise UsageError(f"{command} cannot count a stream. Call it on each batch, in foreachBatch")
        return Source(frame=data, session=data.sparkSession)
    if is_path(data):
        return Source((os.fsdecode(data),))
    if holds_matrix(data, one_hot=one_hot):
        return Source(frame=pa.table({ITEMS_COLUMN: plain_data.baskets_of_matrix(data)}))
    if _is_table(data):
        return Source(frame=rereadable(data))
    _require_values(data, command)
    if _is_series(data):
        return Source(frame=_frame_of_series(data))
    values = data if isinstance(data, list | np.ndarray | pa.Array | pa.ChunkedArray) else list(data)
    if all(map(is_path, values)):
        return Source(tuple(map(os.fsdecode, values)))
    return Source(frame=pa.table({ITEMS_COLUMN: plain_data.baskets_of(values)}))


def holds_matrix(data: Any, *, one_hot: bool) -> bool:
    return plain_data.is_sparse(data) or (one_hot and plain_data.is_matrix(data))


def lookup_frame(option: str, value: Any) -> Any:
    """The table that an option such as `labels` was given, or None if the value is a path or no data at all."""
    if is_spark_frame(value):
        return value
    if _is_table(value):
        return rereadable(value)
    if is_path(value) or not isinstance(value, Iterable):
        return None
    if option == "exclude_items":
        return plain_data.table_of_ids(value)
    if option == "items":
        raise UsageError(
            f"--items takes a path or a table, but got {type(value).__name__}",
            "For a category by id, give pandas.DataFrame(mapping.items(), columns=['id', 'category']). For a Series, "
            "give series.reset_index()",
        )
    if isinstance(value, Mapping) or (_is_series(value) and package_of(value) == "pandas"):
        return plain_data.table_of_labels(value)
    raise UsageError(
        f"--labels takes a path, a table or a mapping from ids to names, but got {type(value).__name__}",
        "For the names of a matrix's columns, give dict(enumerate(names))",
    )


def plain_carts(carts: Any) -> PlainCarts:
    """Convert the items of one cart, or several carts. Those are keyed by their position, or by a Series' index."""
    if is_path(carts) or isinstance(carts, Source) or _is_table(carts):
        raise UsageError(
            "suggest needs --basket-col, the column that names the cart, and --item-col",
            "For one cart, give a list of its items, such as ['butter']",
        )
    if plain_data.is_sparse(carts):
        baskets = plain_data.baskets_of_matrix(carts)
    else:
        _require_values(carts, "suggest")
        carts = list(carts) if isinstance(carts, Iterator) else carts
        if not any(map(is_collection, carts)):
            items = plain_data.column_of_ids(carts).combine_chunks()
            cart = pa.ListArray.from_arrays([0, len(items)], items)
            return PlainCarts(pa.table({CART_COLUMN: [0], ITEMS_COLUMN: cart}), is_single=True)
        baskets = plain_data.baskets_of(carts)
    keys = np.arange(len(baskets))
    if package_of(carts) == "pandas":
        keys = plain_data.column_of_ids(carts.index.to_flat_index())
    return PlainCarts(pa.table({CART_COLUMN: keys, ITEMS_COLUMN: baskets}), is_single=False)


def _is_series(data: Any) -> bool:
    return package_of(data) in ("pandas", "polars") and hasattr(type(data), "to_frame")


def _is_table(data: Any) -> bool:
    """A single column can export Arrow data too, but is no table."""
    if isinstance(data, pa.ChunkedArray):
        return bool(pa.types.is_struct(data.type))
    return is_spark_frame(data) or (library_of(data) is not None and not _is_series(data))


def _frame_of_series(series: Any) -> Any:
    """A frame of the Series' own library, so that the result is one too. A named index can serve as a column."""
    name = series.name if isinstance(series.name, str) and series.name else ITEMS_COLUMN
    table = pa.table({name: plain_data.baskets_of(series)})
    if package_of(series) == "polars":
        return in_library(table, "polars")
    import pandas

    # The baskets stay in Arrow's memory, so they are not converted a second time.
    return table.to_pandas(types_mapper=pandas.ArrowDtype).set_axis(series.index)


def _require_values(data: Any, command: str) -> None:
    """Refuse whatever is not a run of paths or baskets, with the line that converts it."""
    if isinstance(data, Mapping):
        remedy = "For baskets by their key, give list(data.values()). For columns by name, give pandas.DataFrame(data)"
    elif "GroupBy" in type(data).__name__:
        remedy = "Give the table itself, with the column that it was grouped by as --basket-col, and --item-col"
    elif hasattr(data, "read"):
        remedy = "Give the file's path, or pandas.read_csv(data)"
    elif not isinstance(data, Iterable):
        remedy = "Convert it to one of these, such as with its to_pandas(), to_arrow() or toDF()"
    else:
        return
    raise UsageError(
        f"{command} takes paths, a pandas, Polars, Arrow or Spark table, a list of baskets, a sparse matrix, or what "
        f"freqpairs.read returns, but got {type(data).__name__}",
        remedy,
    )
