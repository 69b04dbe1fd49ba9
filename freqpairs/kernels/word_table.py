"""The hash table that numbers 64-bit words in order of appearance."""

from typing import NamedTuple

import numpy as np

from freqpairs.kernels.instructions import folded_product, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, Outs, inlined, kernel, u64

BATCH = 2048
LOOKAHEAD = 48
# Each collision costs a mispredicted branch, so a table starts sparse, up to a size that fits the processor's cache.
FIRST_SLOTS = 1 << 20


class Encoded(NamedTuple):
    codes: Array  # The code of each value.
    firsts: Array  # For each code, the position where its value first appears.


class WordTable:
    """Numbers the distinct words of an array. It is only read once it is built, so threads may share it."""

    def __init__(self, words: Array) -> None:
        codes, firsts = np.empty(len(words), np.uint32), np.empty(len(words), np.int32)
        # A slot holds 0 if it is free, or else a code plus 1, which is the index of its word in `known`. This keeps
        # the slots small, and keeps common words, which appear early, close together.
        known = np.empty(len(words) + 1, u64)
        missed = np.empty(BATCH, np.uint32)
        done = distinct = 0
        slot_count = min(8 * len(words) + 2, FIRST_SLOTS)
        while True:
            power_of_two = 1 << (slot_count - 1).bit_length()
            self._table = np.zeros(power_of_two, np.uint32), known
            if distinct:
                # The words so far are entered into the larger table in order, so that they keep their codes.
                discarded = np.empty(distinct, np.uint32), np.empty(distinct, np.int32)
                _number(self._table, known[1 : distinct + 1], 0, 0, discarded, missed)
            done, distinct = _number(self._table, words, done, distinct, (codes, firsts), missed)
            if done == len(words):
                break
            # Growing is slow, so the final number of distinct words is estimated from their share so far.
            expected = max(2 * distinct, int(len(words) * (distinct / done) ** 2))
            slot_count = 3 * min(distinct + len(words) - done, expected, 16 * distinct)
        self.encoded = Encoded(codes, firsts[:distinct])

    def find(self, words: Array) -> Array:
        """Return the code of each word. An absent word gets the number of codes."""
        codes = np.empty(len(words), np.uint32)
        _find(self._table, words, len(self.encoded.firsts), codes, np.empty(BATCH, np.uint32))
        return codes


@inlined
def _home(slots: Array, word: np.uint64) -> np.uint64:
    """Return the slot where the search for a word starts."""
    return folded_product(word, u64(0x9E3779B97F4A7C15)) & u64(len(slots) - 1)


@inlined
def _try_homes(slots: Array, known: Array, words: Array, start: int, codes: Array, missed: Array) -> np.uint64:
    """Encode the words of a batch that are in their home slots. List the others in `missed`, and return how many.

    Most words are settled here. There is no branch to mispredict, so the processor can wait for many slots at once.
    """
    miss_count, stop = u64(0), u64(min(start + BATCH, len(words)))
    for i in range(u64(start), stop):
        prefetch(slots, _home(slots, words[min(i + u64(LOOKAHEAD), u64(len(words)) - ONE)]))
        codes[i] = slots[_home(slots, words[i])]
        prefetch(known, codes[i])
    for i in range(u64(start), stop):
        code_plus_one = codes[i]
        codes[i] = code_plus_one - 1
        missed[miss_count] = i
        miss_count += u64((known[code_plus_one] != words[i]) | (code_plus_one == 0))
    return miss_count


@inlined
def _probe(slots: Array, known: Array, word: np.uint64) -> np.uint64:
    """Return the slot that holds `word`, or else the free slot where it belongs."""
    slot = _home(slots, word)
    while slots[slot] != 0 and known[slots[slot]] != word:
        slot = (slot + ONE) & u64(len(slots) - 1)
    return slot


@kernel
def _number(table: Outs, words: Array, done: int, distinct: int, encoded: Outs, missed: Out) -> tuple[int, int]:
    """Number `words` from position `done` on, until the table is half full. Returns the new `done` and `distinct`."""
    slots, known = table
    codes, firsts = encoded
    for start in range(done, len(words), BATCH):
        for miss in range(_try_homes(slots, known, words, start, codes, missed)):
            i = missed[miss]
            slot = _probe(slots, known, words[i])
            if slots[slot] == 0:
                if 2 * distinct >= len(slots):
                    return int(i), distinct
                firsts[u64(distinct)] = i
                distinct += 1
                slots[slot], known[u64(distinct)] = distinct, words[i]
            codes[i] = slots[slot] - 1
    return len(words), distinct


@kernel
def _find(table: tuple[Array, ...], words: Array, absent: int, codes: Out, missed: Out) -> None:
    slots, known = table
    for start in range(0, len(words), BATCH):
        for miss in range(_try_homes(slots, known, words, start, codes, missed)):
            i = missed[miss]
            # A free slot holds 0, which wraps around to the largest number here, and so becomes `absent`.
            codes[i] = min(u64(slots[_probe(slots, known, words[i])]) - ONE, u64(absent))
