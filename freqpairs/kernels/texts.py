"""Number texts exactly, by way of 64-bit fingerprints.

A short text is its own fingerprint. A longer one is hashed, and then compared byte by byte with the text that its
fingerprint first stood for.
"""

import itertools
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.instructions import folded_product, load_word, mix, prefetch, trailing_zeros
from freqpairs.kernels.jit import ONE, Array, Out, inlined, kernel, u64
from freqpairs.kernels.word_table import Encoded, WordTable

# A shorter text fits in a word together with its length.
SHORTEST_HASHED = 8
LOOKAHEAD = 24
CAPITAL_A = ord("A")
ZERO, NINE, POINT, EQUALS = b"09.="


class Spans(NamedTuple):
    """Texts as ranges of one buffer."""

    data: Array
    starts: Array
    ends: Array


class TextTable:
    """Numbers texts as a `WordTable` numbers words. It refers to their buffer and copies none of it."""

    def __init__(self, texts: Spans) -> None:
        # If two different texts share a hash, all texts are numbered again with another seed.
        for seed in itertools.count():
            self._seed = seed
            words, any_hashed = fingerprint(texts, self._seed)
            self._words = WordTable(words)
            self.encoded: Encoded = self._words.encoded
            codes, firsts = self.encoded
            self.distinct = Spans(texts.data, texts.starts.take(firsts), texts.ends.take(firsts))
            collisions = _unmatch_different(texts, self.distinct, codes) if any_hashed else 0
            if collisions == 0:
                break

    def find(self, texts: Spans) -> Array:
        """Return the code of each text. An absent text gets the number of codes."""
        words, any_hashed = fingerprint(texts, self._seed)
        codes = self._words.find(words)
        if any_hashed and len(self.distinct.starts):
            _unmatch_different(texts, self.distinct, codes)
        return codes


def fingerprint(texts: Spans, seed: int) -> tuple[Array, bool]:
    """Return a word for each text, the same in every process, and whether any of the words is a hash."""
    words = np.empty(len(texts.starts), u64)
    return words, bool(_fingerprint(*texts, seed, words))


def without_shared_prefix(texts: Spans) -> Spans:
    """Return the texts without the bytes with which they all begin."""
    length = _shared_prefix_length(*texts) if len(texts.starts) else 0
    return texts._replace(starts=texts.starts + length) if length else texts


def leading_words(texts: Spans) -> Array:
    """Return numbers that sort as the texts do, except that different texts may tie.

    Each is the first eight bytes of its text after the prefix that all the texts share.
    """
    words = np.empty(len(texts.starts), u64)
    _leading_words(*without_shared_prefix(texts), words)
    return words.byteswap(inplace=True)


def without_endings(texts: Spans) -> Spans:
    """Return the texts without the endings `.`, `.0` and `.00`, or `=` with one or two digits."""
    ends = np.empty_like(texts.ends)
    _find_endings(*texts, ends)
    return texts._replace(ends=ends)


@kernel
def _find_endings(data: Array, starts: Array, ends: Array, stem_ends: Out) -> None:
    for i in range(len(starts)):
        prefetch(data, ends[min(i + LOOKAHEAD, len(ends) - 1)] - 1)
        stem_ends[i] = ends[i]
        only_zeros = True
        # The first byte is not looked at, so a text that is nothing but an ending stays whole.
        for digits in range(min(3, ends[i] - starts[i] - 1)):
            byte = data[ends[i] - 1 - digits]
            if (byte == POINT and only_zeros) or (byte == EQUALS and digits > 0):
                stem_ends[i] = ends[i] - 1 - digits
            if byte < ZERO or byte > NINE:
                break
            only_zeros &= byte == ZERO


@kernel
def kinds_of_bytes(data: Array) -> tuple[int, int]:
    """Return whether there are any capitals from A to Z, and whether there are any bytes outside ASCII."""
    has_capitals = has_non_ascii = False
    for i in range(len(data)):
        # A byte below A wraps around to a large number, so one comparison tests both ends of the range.
        has_capitals |= bool(np.uint8(data[i] - np.uint8(CAPITAL_A)) < np.uint8(26))
        has_non_ascii |= data[i] > np.uint8(127)
    return int(has_capitals), int(has_non_ascii)


@kernel
def _shared_prefix_length(data: Array, starts: Array, ends: Array) -> int:
    """Compare each text with the first, a word at a time, as far as all before it have agreed."""
    first = starts[0]
    length = ends[0] - first
    for i in range(len(starts)):
        length = min(length, ends[i] - starts[i])
        if length == 0:
            break
        offset = 0
        while offset < length:
            rest = length - offset
            difference = _first_word(data, starts[i] + offset, rest) ^ _first_word(data, first + offset, rest)
            if difference:
                length = offset + np.int64(trailing_zeros(difference)) // 8
            offset += 8
    return int(length)


@kernel
def _leading_words(data: Array, starts: Array, ends: Array, words: Out) -> None:
    for i in range(len(starts)):
        words[i] = _first_word(data, starts[i], ends[i] - starts[i])


@inlined
def _first_word(data: Array, start: int, length: int) -> np.uint64:
    """Return up to eight bytes from the start of a text as a word."""
    if length >= 8:
        return load_word(data, start)
    return _short_word(data, start, length)


@inlined
def _short_word(data: Array, start: int, length: int) -> np.uint64:
    """Return a text of under eight bytes as a word, without reading past the end of `data`."""
    if start + 8 <= len(data):
        return load_word(data, start) & ((ONE << u64(8 * length)) - ONE)
    word = u64(0)
    while length:
        length -= 1
        word = word << u64(8) | u64(data[start + length])
    return word


@kernel
def _fingerprint(data: Array, starts: Array, ends: Array, seed: int, words: Out) -> int:
    """Write each text's fingerprint to `words`. Returns whether any text was hashed.

    A hash is a sum with one product for every 16 bytes, so the processor can work on several at once. The keys
    change along the text, so that the order of its parts matters.
    """
    left_step = mix(u64(seed + 1)) | ONE
    right_step = folded_product(left_step, u64(0x9E3779B97F4A7C15)) | ONE
    any_hashed = False
    for i in range(len(starts)):
        start, end = starts[i], ends[i]
        length = end - start
        if length < SHORTEST_HASHED:
            words[i] = _short_word(data, start, length) | (u64(length) << u64(56))
            continue
        left_key, right_key, position = left_step, right_step, start
        word = u64(length) * left_step
        while position + 16 < end:
            word += folded_product(load_word(data, position) ^ left_key, load_word(data, position + 8) ^ right_key)
            left_key += left_step
            right_key += right_step
            position += 16
        word += folded_product(load_word(data, max(start, end - 16)) ^ left_key, load_word(data, end - 8) ^ right_key)
        # No short text has the top bit, so none can be taken for a long one.
        words[i] = word | (ONE << u64(63))
        any_hashed = True
    return any_hashed


@kernel
def _unmatch_different(texts: tuple[Array, ...], known: tuple[Array, ...], codes: Out) -> int:
    """Mark a hashed text as absent if it differs from the known text with its code. Returns how many did."""
    data, starts, ends = texts
    known_data, known_starts, known_ends = known
    absent = len(known_starts)
    last = len(codes) - 1
    different = 0
    for i in range(len(codes)):
        # A known text's bytes can be prefetched only once its bounds have arrived, so those are fetched earlier.
        far_code = codes[min(i + 2 * LOOKAHEAD, last)]
        near_code = min(codes[min(i + LOOKAHEAD, last)], absent - 1)
        prefetch(known_starts, far_code)
        prefetch(known_ends, far_code)
        prefetch(known_data, known_starts[near_code])
        prefetch(known_data, known_ends[near_code] - 1)
        code, start, length = codes[i], starts[i], ends[i] - starts[i]
        if length < SHORTEST_HASHED or code == absent:
            continue
        known_start = known_starts[code]
        difference = ONE  # Texts of different lengths differ.
        if length == known_ends[code] - known_start:
            offset = length - 8
            difference = load_word(data, start) ^ load_word(known_data, known_start)
            while offset > 0 and difference == 0:
                difference = load_word(data, start + offset) ^ load_word(known_data, known_start + offset)
                offset -= 8
        if difference:
            codes[i] = absent
            different += 1
    return different
