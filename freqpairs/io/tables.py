"""What every kind of input offers: Arrow tables of the wanted columns."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import distinct
from freqpairs.backends.base import Data
from freqpairs.io.columns import Wanted
from freqpairs.kernels.encoding import encode
from freqpairs.kernels.jit import Array
from freqpairs.stages.rows import Counters

# If no text in a dictionary is longer than this, their mean length is a good enough guess for every row.
SHORT_TEXT = 128
_TEXTS = pa.string(), pa.large_string(), pa.binary(), pa.large_binary()


class Part(NamedTuple):
    """Some rows of the input, with the counters of what was left out while they were read."""

    table: pa.Table
    counters: Counters


class Tables(NamedTuple):
    """The rows of a whole input, which are read only when a stage asks for them."""

    parts: Data[Part]
    schema: pa.Schema  # It has only the named columns. Text may come dictionary-encoded.
    nbytes: int  # This is a guess at the size of the rows once they are packed.


class Input(ABC):
    """Files, a table in memory, or whatever Spark reads as a DataFrame."""

    name: str  # for messages
    details: dict[str, Any]  # how it was read, for the summary
    is_text = False
    # The rough time of the newest event, in nanoseconds. `tables` sets it if folders or statistics reveal it.
    newest: int | None = None

    @abstractmethod
    def schema(self) -> pa.Schema:
        """All its columns, or those of its first file. Only whether a type is a list need be right."""

    @abstractmethod
    def tables(self, wanted: Wanted) -> Tables:
        """The wanted columns of the rows that meet `--where`."""


def flat(column: pa.ChunkedArray) -> pa.Array:
    """The column as one array, with no dictionary encoding."""
    if pa.types.is_dictionary(column.type):
        column = pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], column.type.value_type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def encoded(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """A code for each row, and the distinct values that the codes stand for."""
    if pa.types.is_dictionary(column.type) and 0 < sum(len(each.dictionary) for each in column.chunks) <= len(column):
        return _with_merged_dictionaries(column)
    values = flat(column)
    codes, firsts = encode(values)
    return codes, distinct(values, firsts)


def _with_merged_dictionaries(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Encode only the chunks' dictionaries, which are shorter than the column. One may hold a value twice."""
    dictionaries = [chunk.dictionary for chunk in column.chunks]
    if column.null_count:  # Null is one more value, after the others.
        dictionaries.append(pa.nulls(1, column.type.value_type))
    values = pa.concat_arrays(dictionaries)
    codes, firsts = encode(values)
    parts = []
    start = 0
    for chunk in column.chunks:
        indices = chunk.indices.cast(pa.int32())
        if indices.null_count:
            indices = indices.fill_null(len(values) - 1 - start)
        if start == 0 and len(firsts) == len(values):  # The indices are already the codes.
            parts.append(np.asarray(indices).view(np.uint32))
        else:
            parts.append(codes[start:].take(np.asarray(indices)))
        start += len(chunk.dictionary)
    row_codes = parts[0] if len(parts) == 1 else np.concatenate(parts)
    return row_codes, distinct(values, firsts)


def constant(value: str | None, rows: int) -> pa.Array:
    """A column with one text in every row, which is stored once."""
    if value is None:
        return pa.nulls(rows, pa.string())
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value], safe=False)


def in_blocks(parts: Iterable[Part], block_bytes: int, coded: str | None = None) -> Iterator[Part]:
    """Join small tables, as each has a fixed cost in the stages, and cut large ones to fit a task's memory."""
    held: list[pa.Table] = []
    size, counters = 0, Counters()
    for table, table_counters in parts:
        nbytes = decoded_bytes(table, coded)
        if held and (size + nbytes > block_bytes or table.schema != held[0].schema):
            yield Part(pa.concat_tables(held), counters)
            held, size, counters = [], 0, Counters()
        counters.update(table_counters)
        if nbytes <= block_bytes:
            held.append(table)
            size += nbytes
            continue
        for piece in _cut(table, nbytes, block_bytes, coded):
            yield Part(piece, counters)
            counters = Counters()
    if held:
        yield Part(pa.concat_tables(held), counters)


def decoded_bytes(table: pa.Table, coded: str | None = None) -> int:
    """The size of a table once its dictionaries are decoded, except that of the column `coded`, which never is."""
    total = 0
    for name, column in zip(table.column_names, table.columns, strict=True):
        size_of = _coded_bytes if name == coded else _decoded_bytes
        total += sum(map(size_of, column.chunks))
    return total


def _cut(table: pa.Table, nbytes: int, block_bytes: int, coded: str | None) -> Iterator[pa.Table]:
    """Cut a table into blocks. Long rows may lie together, so each piece is measured again."""
    if nbytes < 2 * block_bytes or len(table) < 2:
        yield table
        return
    rows = -(-len(table) // (nbytes // block_bytes))
    for piece in (table.slice(start, rows) for start in range(0, len(table), rows)):
        yield from _cut(piece, decoded_bytes(piece, coded), block_bytes, coded)


def _coded_bytes(array: pa.Array) -> int:
    """What an array takes while `encoded` works on it: its dictionary, and a few numbers for each row."""
    decoded = _decoded_bytes(array)
    if pa.types.is_dictionary(array.type) and len(array.dictionary) <= len(array):
        return min(decoded, 16 * len(array) + int(array.dictionary.nbytes))
    return decoded


def _decoded_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        values = array.dictionary
        if values.type in _TEXTS:
            lengths = pc.binary_length(values)
            if (pc.max(lengths).as_py() or 0) > SHORT_TEXT:
                return 4 * len(array) + int(pc.sum(lengths.take(array.indices), min_count=0).as_py())
        return len(array) * int(values.nbytes) // max(1, len(values))
    if array.type.num_fields and "dictionary" in str(array.type) and not pa.types.is_map(array.type):
        children = array.flatten() if pa.types.is_struct(array.type) else [array.flatten()]
        return sum(map(_decoded_bytes, children))
    return int(array.nbytes)
