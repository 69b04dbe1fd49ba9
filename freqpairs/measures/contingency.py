"""The 2x2 table of counts from which every measure is worked out."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freqpairs.lazy import cached_property
from freqpairs.measures.sums import Sum

Array = NDArray[Any]


class ContingencyTable:
    """For each of many pairs: of `n` baskets, `a` hold one item, `b` the other, and `both` the two.

    The counts are floats, which hold whole numbers exactly up to 2^53. The `sums` are 64-bit integers, and their row
    is the first item. If the baskets have s items each, `occurrences` adds up s, and `ordered_pairs` adds up s(s - 1).
    """

    def __init__(
        self,
        both: Array,
        a: Array,
        b: Array,
        n: Array,
        *,
        sums: Mapping[Sum, Array] | None = None,
        occurrences: Array | float = np.nan,
        ordered_pairs: Array | float = np.nan,
    ) -> None:
        self.both, self.a, self.b, self.n = (np.asarray(counts, np.float64) for counts in (both, a, b, n))
        self.occurrences = np.asarray(occurrences, np.float64)
        self.ordered_pairs = np.asarray(ordered_pairs, np.float64)
        self._sums = sums or {}

    def sum(self, name: Sum) -> Array:
        """One of the sums that the measure declares. It is 0 for a pair that is in no basket."""
        if name not in self._sums and not self.both.any():
            return np.zeros(len(self.both), np.int64)
        return self._sums[name]

    def reversed(self) -> "ContingencyTable":
        """The table of the rules that lead the other way."""
        return ContingencyTable(
            self.both,
            self.b,
            self.a,
            self.n,
            sums={name.turned: sums for name, sums in self._sums.items()},
            occurrences=self.occurrences,
            ordered_pairs=self.ordered_pairs,
        )

    @property
    def expected(self) -> Array:
        """The baskets that the two items would share by chance, given the sizes of the baskets."""
        with np.errstate(invalid="ignore"):
            meeting_rate = self.ordered_pairs / (self.occurrences * self.occurrences)
        expected: Array = self.a * self.b * meeting_rate
        return expected

    @cached_property
    def excess(self) -> Array:
        """`both * n - a * b`. Near independence the products cancel, so they are taken in integers."""
        rough = self.both * self.n - self.a * self.b
        if self.n.max(initial=0) < 1 << 26:
            return rough
        both, a, b, n = (counts.astype(np.int64) for counts in (self.both, self.a, self.b, self.n))
        # The products may wrap around 2^64, but their difference is right whenever it fits.
        return np.where(np.abs(rough) < 2.0**62, both * n - a * b, rough)

    def confidence_reaches(self, bound: Fraction) -> Array:
        return _reaches(bound, (self.both,), (self.a,))

    def lift_reaches(self, bound: Fraction) -> Array:
        return _reaches(bound, (self.both, self.n), (self.a, self.b))


def _reaches(bound: Fraction, numerators: tuple[Array, ...], denominators: tuple[Array, ...]) -> Array:
    """Whether a ratio of products is at least `bound`. Those too close for floats are settled in Python's integers."""
    ratio = np.prod(numerators, axis=0) / np.prod(denominators, axis=0)
    reaches: Array = ratio >= float(bound)
    close = np.flatnonzero(np.abs(ratio - float(bound)) <= 1e-12 * ratio)

    def exact_product(factors: tuple[Array, ...]) -> Any:
        return np.prod([factor[close].astype(np.int64).astype(object) for factor in factors], axis=0)

    reaches[close] = exact_product(numerators) * bound.denominator >= exact_product(denominators) * bound.numerator
    return reaches
