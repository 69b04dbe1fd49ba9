"""Dictionary encoding: number the distinct rows of Arrow columns in order of appearance, and find rows among them.

Each column is seen as words or texts, which a hash table numbers. The codes of several columns are joined two at a
time into words, and those are numbered in turn.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from freqpairs.kernels.instructions import mix
from freqpairs.kernels.jit import Array, Out, kernel, u64
from freqpairs.kernels.texts import Spans, TextTable, fingerprint, without_shared_prefix
from freqpairs.kernels.word_table import Encoded, WordTable

_OFFSET_TYPES = {pa.string(): np.int32, pa.binary(): np.int32, pa.large_string(): np.int64, pa.large_binary(): np.int64}


def encode(*columns: pa.Array) -> Encoded:
    """Encode the rows of one or more columns. Null is a value like any other.

    >>> encode(pa.array(["milk", "tea", "milk"])).codes.tolist()
    [0, 1, 0]
    """
    # Only the last table is needed. The loop lets each earlier one be freed, which a list would not.
    for table in _tables(map(_shortened, _parts(columns, [column.null_count > 0 for column in columns]))):
        encoded: Encoded = table.encoded
    return encoded


def encode_code_pairs(first: Array, second: Array) -> Encoded:
    """Encode the rows of two arrays of 32-bit codes."""
    return WordTable(_joined(first, second)).encoded


class Lookup:
    """Finds rows among some known, distinct rows, in a time that does not depend on their number.

    Threads may share a lookup.

    >>> Lookup([pa.array(["milk", "tea"])]).positions([pa.array(["tea", "jam", "milk"])]).tolist()
    [1, 2, 0]
    """

    def __init__(self, known: Sequence[pa.Array]) -> None:
        self._types = [_compared_as(column.type) for column in known]
        self._nullable = [column.null_count > 0 for column in known]
        self._tables = list(_tables(_parts(known, self._nullable)))
        self._size = len(known[0])
        distinct = len(self._tables[-1].encoded.firsts)
        if distinct != self._size:
            raise ValueError(f"the {self._size} known rows must be distinct, but only {distinct} are")

    def positions(self, columns: Sequence[pa.Array]) -> Array:
        """Return the position of each row among the known rows. An absent row gets the number of known rows."""
        types = [_compared_as(column.type) for column in columns]
        if types != self._types:
            raise TypeError(f"the columns must be of the types {self._types}, but got {types}")
        # The tables are used in the order in which `_tables` made them.
        tables = iter(self._tables)
        parts = _parts(columns, self._nullable)
        positions: Array = next(tables).find(next(parts))
        for part in parts:
            codes = next(tables).find(part)
            positions = next(tables).find(_joined(positions, codes))
        for column, nullable in zip(columns, self._nullable, strict=True):
            if column.null_count and not nullable:
                positions[~_validity(column)] = self._size
        return positions


def positions_in(known: Sequence[pa.Array], columns: Sequence[pa.Array]) -> Array:
    """Find each row of `columns` among the distinct rows of `known`. An absent row gets the number of known rows."""
    return Lookup(known).positions(columns)


def hash_rows(columns: Sequence[pa.Array], seed: int = 0) -> Array:
    """Hash each row to 64 bits, the same way in every process."""
    _require_one_length(columns)
    hashes = np.full(len(columns[0]), seed + 1, u64)
    for values in map(_values, columns):
        if isinstance(values, Spans):
            words, _ = fingerprint(values, 0)
        else:
            words = values
        _mix_into(hashes, words)
    return hashes


def hash_texts(texts: Spans) -> Array:
    """Hash each text to 64 bits, the same way in every process."""
    hashes = np.ones(len(texts.starts), u64)
    _mix_into(hashes, fingerprint(texts, 0)[0])
    return hashes


def groups_of(hashes: Array, group_count: int) -> Array:
    """Give each hash one of so many groups, evenly."""
    groups = np.empty(len(hashes), np.uint32)
    _scale_down(hashes, group_count, groups)
    return groups


def spans_of(texts: pa.Array) -> Spans:
    """View a column of strings or bytes as spans of its buffer, without copying it."""
    _, offsets, data = texts.buffers()
    count = texts.offset + len(texts) + 1 if len(texts) else 0
    bounds = np.frombuffer(offsets or b"", _OFFSET_TYPES[texts.type], count)[texts.offset :]
    return Spans(np.frombuffer(data or b"", np.uint8), bounds[:-1], bounds[1:])


def _tables(parts: Iterable[Spans | Array]) -> Iterator[Any]:
    """Yield a table for each part. Each but the first is followed by a table of the rows of all parts so far."""
    row_codes = None
    for part in parts:
        table = TextTable(part) if isinstance(part, Spans) else WordTable(part)
        if row_codes is not None:
            yield table
            table = WordTable(_joined(row_codes, table.encoded.codes))
        yield table
        row_codes = table.encoded.codes


def _parts(columns: Sequence[pa.Array], nullable: Sequence[bool]) -> Iterator[Spans | Array]:
    """Yield the values of each column, and then its validity if it is nullable, as no word is free to mean null."""
    _require_one_length(columns)
    for column, has_nulls in zip(columns, nullable, strict=True):
        yield _values(column)
        if has_nulls:
            yield _validity(column).astype(u64)


def _shortened(part: Spans | Array) -> Spans | Array:
    """Leave out a prefix such as "order-" that all the texts share. What is left often fits in a word."""
    return without_shared_prefix(part) if isinstance(part, Spans) else part


def _values(column: pa.Array) -> Spans | Array:
    """View a column as bytes to compare: 64-bit words where they fit, or else spans. A null is zero or empty."""
    if pa.types.is_decimal(column.type) or pa.types.is_boolean(column.type):
        column = column.cast(pa.string())
    if column.type in _OFFSET_TYPES:
        data, starts, ends = spans_of(column)
        return Spans(data, starts, np.where(_validity(column), ends, starts) if column.null_count else ends)
    words = np.frombuffer(column.buffers()[1] or b"", f"u{column.type.byte_width}", column.offset + len(column))
    words = words[column.offset :].astype(u64, copy=False)
    return np.where(_validity(column), words, u64(0)) if column.null_count else words


def _validity(column: pa.Array) -> Array:
    if not column.null_count:
        return np.ones(len(column), bool)
    bits = np.frombuffer(column.buffers()[0], np.uint8)[column.offset // 8 :]
    skipped = column.offset % 8
    return np.unpackbits(bits, count=skipped + len(column), bitorder="little")[skipped:].view(bool)


def _compared_as(kind: pa.DataType) -> str:
    return str(kind).removeprefix("large_")


def _require_one_length(columns: Sequence[pa.Array]) -> None:
    lengths = {len(column) for column in columns}
    if len(lengths) != 1:
        raise ValueError(f"the columns must have one length, but got {sorted(lengths)}")


def _joined(first: Array, second: Array) -> Array:
    """Pack each pair of 32-bit codes into one word."""
    words = first.astype(u64)
    words <<= u64(32)
    words |= second
    return words


@kernel
def _scale_down(hashes: Array, group_count: int, groups: Out) -> None:
    for i in range(len(hashes)):
        groups[i] = (hashes[i] >> u64(32)) * u64(group_count) >> u64(32)


@kernel
def _mix_into(hashes: Out, words: Array) -> None:
    for i in range(len(hashes)):
        hashes[i] = mix(mix(hashes[i]) + words[i])
