"""Dictionary encoding: number the distinct values of a column in order of appearance.

Every value becomes a 64-bit fingerprint, and one hash table numbers the fingerprints. Numbers and short texts
are their own fingerprints. Longer texts are hashed and then compared byte by byte, so the codes are exact.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.kernels.jit import ONE, Array, inlined, kernel, load_word, mix, prefetch, u64

LOOKAHEAD = 16


class Encoded(NamedTuple):
    codes: Array  # of each value
    firsts: Array  # of each code, the position where it first appears


class Spans(NamedTuple):
    """Texts as ranges of one buffer."""

    data: Array
    starts: Array
    ends: Array


def encode(*columns: pa.Array) -> Encoded:
    """Encode the rows of one or more columns. Null is a value like any other.

    >>> encode(pa.array(["milk", "tea", "milk"])).codes.tolist()
    [0, 1, 0]
    """
    result = _encode_column(columns[0])
    for column in columns[1:]:
        result = encode_code_pairs(result.codes, _encode_column(column).codes)
    return result


def encode_code_pairs(first: Array, second: Array) -> Encoded:
    words = first.astype(u64)
    words <<= u64(32)
    words |= second
    return encode_words(words)


def encode_spans(spans: Spans) -> Encoded:
    for seed in itertools.count():
        words = np.empty(len(spans.starts), u64)
        any_hashed = _fingerprint(*spans, u64(seed), words)
        encoded = encode_words(words)
        if not any_hashed or _equal_to_firsts(*spans, *encoded):
            return encoded
    raise AssertionError("unreachable")


def encode_words(words: Array) -> Encoded:
    words = _read_only(words)
    codes, firsts = np.empty(len(words), np.uint32), np.empty(len(words), np.int32)
    done = distinct = 0
    room = min(len(words), 1 << 16)
    while True:
        table = np.zeros(2 << (2 * room + 2).bit_length(), u64)
        known = _read_only(words[firsts[:distinct]])
        _number(table, known, 0, 0, np.empty(distinct, np.uint32), np.empty(distinct, np.int32))
        done, distinct = _number(table, words, done, distinct, codes, firsts)
        if done == len(words):
            return Encoded(codes, firsts[:distinct])
        # Growing is dear, so guess how many more there will be from how many there were.
        room = min(
            distinct + len(words) - done, max(2 * distinct, int(len(words) * (distinct / done) ** 2)), 16 * distinct
        )


def positions_in(known: Sequence[pa.Array], columns: Sequence[pa.Array]) -> Array:
    """Find each row of `columns` among the distinct rows of `known`. An absent row gets the number of known rows."""
    size = len(known[0])
    codes = encode(*(pa.concat_arrays(pair) for pair in zip(known, columns, strict=True))).codes
    positions: Array = np.minimum(codes[size:], size)
    return positions


def hash_rows(columns: Sequence[pa.Array], seed: int = 0) -> Array:
    """Hash each row to 64 bits, the same way in every process."""
    hashes = np.full(len(columns[0]), seed + 1, u64)
    for column in columns:
        values = _values(column)
        if isinstance(values, Spans):
            words = np.empty(len(column), u64)
            _fingerprint(*values, u64(0), words)
        else:
            words = values
        if column.null_count:
            words = np.where(_validity(column), words, u64(0))
        _mix_into(hashes, _read_only(words))
    return hashes


def spans_of(texts: pa.Array) -> Spans:
    _, offsets, data = texts.buffers()
    bounds = np.frombuffer(offsets or bytes(4), np.int32)[texts.offset : texts.offset + len(texts) + 1]
    return Spans(_read_only(np.frombuffer(data or b"", np.uint8)), _read_only(bounds[:-1]), _read_only(bounds[1:]))


def _encode_column(column: pa.Array) -> Encoded:
    if column.null_count:
        valid = _validity(column)
        words = np.zeros(len(column), u64)
        words[valid] = _encode_column(column.drop_null()).codes + 1
        return encode_words(words)
    values = _values(column)
    return encode_spans(values) if isinstance(values, Spans) else encode_words(values)


def _values(column: pa.Array) -> Spans | Array:
    """View a column as bytes to compare: 64-bit words where they fit, or else spans."""
    if pa.types.is_string(column.type) or pa.types.is_binary(column.type):
        return spans_of(column)
    if pa.types.is_decimal(column.type) or pa.types.is_boolean(column.type):
        return spans_of(column.cast(pa.string()))
    words = np.frombuffer(column.buffers()[1] or b"", f"u{column.type.byte_width}", column.offset + len(column))
    return words[column.offset :].astype(u64, copy=False)


def _validity(column: pa.Array) -> Array:
    valid: Array = column.is_valid().to_numpy(zero_copy_only=False)
    return valid


def _read_only(array: Array) -> Array:
    """Arrow's buffers may be read-only, which to Numba is another type to compile for. Make it the only one."""
    view = array.view()
    view.flags.writeable = False
    return view


@inlined
def _short_word(data: Array, start: int, length: int) -> np.uint64:
    if start + 8 <= len(data):
        return load_word(data, start) & ((ONE << u64(8 * length)) - ONE)
    word = u64(0)
    for byte in range(length):
        word |= u64(data[start + byte]) << u64(8 * byte)
    return word


@kernel
def _fingerprint(data: Array, starts: Array, ends: Array, seed: np.uint64, words: Array) -> bool:
    any_hashed = False
    for i in range(len(starts)):
        start, length = starts[i], ends[i] - starts[i]
        if length < 8:
            words[i] = _short_word(data, start, length) | (u64(length) << u64(56))
            continue
        word = mix(seed + u64(length))
        for position in range(start, start + length - 8, 8):
            word = mix(word ^ load_word(data, position))
        words[i] = mix(word ^ load_word(data, start + length - 8)) | (ONE << u64(63))
        any_hashed = True
    return any_hashed


@kernel
def _equal_to_firsts(data: Array, starts: Array, ends: Array, codes: Array, firsts: Array) -> bool:
    first_starts, first_ends = starts[firsts], ends[firsts]
    difference, last = u64(0), len(codes) - 1
    for i in range(len(codes)):
        prefetch(first_starts, codes[min(i + 2 * LOOKAHEAD, last)])
        prefetch(first_ends, codes[min(i + LOOKAHEAD, last)])
        prefetch(data, first_starts[codes[min(i + LOOKAHEAD, last)]])
        start, other, length = starts[i], first_starts[codes[i]], ends[i] - starts[i]
        if length != first_ends[codes[i]] - other:
            return False
        if length >= 8:
            for step in range(0, length - 8, 8):
                difference |= load_word(data, start + step) ^ load_word(data, other + step)
            difference |= load_word(data, start + length - 8) ^ load_word(data, other + length - 8)
    return bool(difference == 0)


@inlined
def _home(word: np.uint64, mask: np.uint64) -> np.uint64:
    return (((word ^ (word >> u64(29))) * u64(0x9E3779B97F4A7C15)) >> u64(32)) & mask


@kernel
def _number(table: Array, words: Array, done: int, distinct: int, codes: Array, firsts: Array) -> tuple[int, int]:
    """Go on numbering `words` until the table, of (word, code + 1) slots, is half full."""
    mask = u64(len(table) - 2)
    last = len(words) - 1
    for i in range(done, len(words)):
        prefetch(table, _home(words[u64(min(i + LOOKAHEAD, last))], mask))
        word = words[u64(i)]
        slot = _home(word, mask)
        while table[slot] != word and table[slot + ONE] != 0:
            slot = (slot + u64(2)) & mask
        if table[slot + ONE] == 0:
            if 4 * distinct >= len(table):
                return i, distinct
            firsts[distinct] = i
            distinct += 1
            table[slot], table[slot + ONE] = word, distinct
        codes[u64(i)] = table[slot + ONE] - ONE
    return len(words), distinct


@kernel
def _mix_into(hashes: Array, words: Array) -> None:
    for i in range(len(hashes)):
        hashes[i] = mix(mix(hashes[i]) + words[i])
