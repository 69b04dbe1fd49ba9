"""Drop the partners that cannot be among an item's best, where a score rises with the pair's weight.

This never decides a list. It keeps every partner that is near enough to the best for rounding to matter, and the
exact scores are worked out afterwards.
"""

from typing import NamedTuple

import numpy as np

from freqpairs.kernels.jit import ONE, Array, Out, inlined, kernel, u64

# A partner stays if its merit is at least this share of the last one's in the list. Rounding errs a millionth as much.
SLACK = 1 - 1e-9
# The heap is cleared for every row, which would cost more than it saves for lists that are longer than this.
LONGEST_LIST = 1000
# A scan of the accumulator takes one bound for a stretch of this many ranks.
STRETCH = 64


class Shortlist(NamedTuple):
    """Each row wants only its `length` partners of the highest *merit*, which is `(weight + bonus) * factor`."""

    length: int
    bonuses: Array  # for each rank, as floats
    factors: Array  # for each rank, as floats above 0

    def contenders(self, rows: Array, partners: Array, weights: Array) -> Array:
        """Return the positions of the pairs that can be in their row's list. A row's pairs must be together.

        >>> shortlist = Shortlist(1, np.array([0.0, 5.0, 0.0]), np.ones(3))
        >>> shortlist.contenders(np.uint32([0, 0, 1, 1]), np.uint32([1, 2, 0, 2]), np.int64([1, 4, 2, 2])).tolist()
        [0, 2, 3]
        """
        positions = np.arange(len(rows), dtype=u64)
        if self.length > LONGEST_LIST:
            return positions.view(np.int64)
        size = _contenders((rows, partners, weights), (self.bonuses, self.factors), np.empty(self.length), positions)
        return positions[:size].view(np.int64)

    def for_kernel(self) -> tuple[Array, ...]:
        """Return the bonuses and the factors, and then the largest of each in every stretch of ranks."""
        starts = np.arange(0, len(self.bonuses), STRETCH)
        largest = (np.maximum.reduceat(column, starts) for column in (self.bonuses, self.factors))
        return self.bonuses, self.factors, *largest


@inlined
def merit_of(weight: np.uint64, partner: int, terms: tuple[Array, ...]) -> float:
    return float((np.int64(weight) + terms[0][partner]) * terms[1][partner])


@inlined
def is_contender(merit: float, best: Array) -> bool:
    """`best` is a heap of the highest merits so far, with the lowest on top. It starts as zeros."""
    return bool(merit >= best[0] * SLACK)


@inlined
def note_merit(merit: float, best: Array) -> None:
    """Put the merit in the heap in place of its lowest, if it is higher."""
    if merit > best[0]:
        place = u64(0)
        child = ONE
        while child < u64(len(best)):
            if child + ONE < u64(len(best)):
                child += u64(best[child + ONE] < best[child])
            if merit <= best[child]:
                break
            best[place] = best[child]
            place = child
            child = place + place + ONE
        best[place] = merit


@inlined
def hopeless_weight(stretch: int, terms: tuple[Array, ...], best: Array) -> np.uint64:
    """Return a weight that a partner in this stretch of ranks must exceed to be a contender."""
    _, _, largest_bonuses, largest_factors = terms
    needed = best[0] * SLACK / largest_factors[stretch] - largest_bonuses[stretch]
    return u64(np.int64(max(0.0, needed - 1)))


@kernel
def _contenders(pairs: tuple[Array, ...], terms: tuple[Array, ...], best: Out, positions: Out) -> int:
    rows, partners, weights = pairs
    size = start = 0
    while start < len(rows):
        best[:] = 0
        stop, row_start = start, size
        while stop < len(rows) and rows[stop] == rows[start]:
            merit = merit_of(weights[stop], partners[stop], terms)
            if is_contender(merit, best):
                note_merit(merit, best)
                positions[size] = stop
                size += 1
            stop += 1
        # Now that the best are known, most of those that were once among them can go.
        candidates, size = size, row_start
        for candidate in range(row_start, candidates):
            entry = positions[candidate]
            positions[size] = entry
            size += int(is_contender(merit_of(weights[entry], partners[entry], terms), best))
        start = stop
    return size
