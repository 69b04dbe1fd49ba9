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

# With no longer text in a dictionary, its mean is near enough to that of the rows.
SHORT_TEXT = 128
_TEXTS = pa.string(), pa.large_string(), pa.binary(), pa.large_binary()


class Part(NamedTuple):
    table: pa.Table
    counters: Counters


class Tables(NamedTuple):
    parts: Data[Part]
    schema: pa.Schema  # of the named columns. Text may come as a dictionary
    nbytes: int  # a guess at the size of the rows once they are packed


class Input(ABC):
    """Files, a table in memory, or whatever Spark reads as a DataFrame."""

    name: str  # for messages
    details: dict[str, Any]  # how it was read, for the summary
    is_text = False
    # Set by `tables`, if folders or statistics tell: about when the newest event is, in nanoseconds.
    newest: int | None = None

    @abstractmethod
    def schema(self) -> pa.Schema:
        """All its columns, or those of its first file. Only whether a type is a list need be right."""

    @abstractmethod
    def tables(self, wanted: Wanted) -> Tables:
        """The wanted columns of the rows that meet `--where`."""


def flat(column: pa.ChunkedArray) -> pa.Array:
    if pa.types.is_dictionary(column.type):
        column = pa.chunked_array([chunk.dictionary_decode() for chunk in column.chunks], column.type.value_type)
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()


def encoded(column: pa.ChunkedArray) -> tuple[Array, pa.Array]:
    """Codes, and the distinct values that they stand for. A reader may have done most of the work already."""
    if pa.types.is_dictionary(column.type) and 0 < sum(len(each.dictionary) for each in column.chunks) <= len(column):
        # Null is one more value, after the others. A dictionary may also hold a value twice.
        values = pa.concat_arrays([*(chunk.dictionary for chunk in column.chunks), pa.nulls(1, column.type.value_type)])
        values = values if column.null_count else values[:-1]
        codes, firsts = encode(values)
        parts, start = [], 0
        for chunk in column.chunks:
            indices = chunk.indices.cast(pa.int32())
            indices = np.asarray(indices.fill_null(len(values) - 1 - start) if indices.null_count else indices)
            is_same = start == 0 and len(firsts) == len(values)
            parts.append(indices.view(np.uint32) if is_same else codes[start:].take(indices))
            start += len(chunk.dictionary)
        return parts[0] if len(parts) == 1 else np.concatenate(parts), distinct(values, firsts)
    values = flat(column)
    codes, firsts = encode(values)
    return codes, distinct(values, firsts)


def constant(value: str | None, rows: int) -> pa.Array:
    if value is None:
        return pa.nulls(rows, pa.string())
    return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), [value], safe=False)


def in_blocks(parts: Iterable[Part], block_bytes: int, coded: str | None = None) -> Iterator[Part]:
    """Join small tables and cut large ones. Each costs the stages some time, and must fit a task's memory."""
    held: list[pa.Table] = []
    size, counters = 0, Counters()
    for table, own_counters in parts:
        nbytes = decoded_bytes(table, coded)
        if held and (size + nbytes > block_bytes or table.schema != held[0].schema):
            yield Part(pa.concat_tables(held), counters)
            held, size, counters = [], 0, Counters()
        counters.update(own_counters)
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
    """With every dictionary's values spelled out, but for the column `coded`, which goes to `encoded` as it is."""
    columns = zip(table.column_names, table.columns, strict=True)
    return sum(
        (_coded_bytes if name == coded else _decoded_bytes)(chunk) for name, each in columns for chunk in each.chunks
    )


def _cut(table: pa.Table, nbytes: int, block_bytes: int, coded: str | None) -> Iterator[pa.Table]:
    """Long rows may lie together, so each piece is measured again."""
    if nbytes < 2 * block_bytes or len(table) < 2:
        yield table
        return
    rows = -(-len(table) // (nbytes // block_bytes))
    for piece in (table.slice(start, rows) for start in range(0, len(table), rows)):
        yield from _cut(piece, decoded_bytes(piece, coded), block_bytes, coded)


def _coded_bytes(array: pa.Array) -> int:
    decoded = _decoded_bytes(array)
    if pa.types.is_dictionary(array.type) and len(array.dictionary) <= len(array):
        return min(decoded, 16 * len(array) + int(array.dictionary.nbytes))
    return decoded


def _decoded_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type):
        values = array.dictionary
        if values.type in _TEXTS and (pc.max(lengths := pc.binary_length(values)).as_py() or 0) > SHORT_TEXT:
            return 4 * len(array) + int(pc.sum(lengths.take(array.indices), min_count=0).as_py())
        return len(array) * int(values.nbytes) // max(1, len(values))
    if array.type.num_fields and "dictionary" in str(array.type) and not pa.types.is_map(array.type):
        return sum(map(_decoded_bytes, array.flatten() if pa.types.is_struct(array.type) else [array.flatten()]))
    return int(array.nbytes)
