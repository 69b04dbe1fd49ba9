"""The 2x2 table of counts from which every measure is worked out."""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from freqpairs.lazy import cached_property

Array = NDArray[Any]


class ContingencyTable:
    """For each of many pairs: of `n` baskets, `a` hold one item, `b` the other, and `both` the two.

    The counts are floats, which hold whole numbers exactly up to 2^53.
    """

    def __init__(self, both: Array, a: Array, b: Array, n: Array) -> None:
        self.both, self.a, self.b, self.n = (np.asarray(counts, np.float64) for counts in (both, a, b, n))

    def reversed(self) -> "ContingencyTable":
        """The table of the rules that lead the other way."""
        return ContingencyTable(self.both, self.b, self.a, self.n)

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
