"""Measures of association, each defined once from the integer 2x2 table. docs/analysis.md has the formulas.

Each is arranged as one ratio where it can be, so that equal values are equal floats, and ties fall to the item.
"""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from freqpairs.kernels.jit import Array
from freqpairs.lazy import cached_property

# These differ between a -> b and b -> a.
DIRECTED = "confidence", "conviction", "zhang", "certainty"
# These are as high for items that avoid each other as for items that go together.
UNSIGNED = "chi_squared", "llr"


class Table:
    """Of `n` baskets, `a` hold one item, `b` the other, and `both` the two. Floats hold counts exactly up to 2^53."""

    def __init__(self, both: Array, a: Array, b: Array, n: Array) -> None:
        self.both, self.a, self.b, self.n = (np.asarray(counts, np.float64) for counts in (both, a, b, n))

    def reversed(self) -> "Table":
        return Table(self.both, self.b, self.a, self.n)

    @cached_property
    def excess(self) -> Array:
        """`both * n - a * b`. Near independence the products cancel, so they are taken in integers."""
        rough = self.both * self.n - self.a * self.b
        if self.n.max(initial=0) < 1 << 26:
            return rough
        both, a, b, n = (counts.astype(np.int64) for counts in (self.both, self.a, self.b, self.n))
        # The products may wrap around 2^64, but their difference is right whenever it fits.
        return np.where(np.abs(rough) < 2.0**62, both * n - a * b, rough)

    def measure(self, name: str) -> Array:
        with np.errstate(divide="ignore", invalid="ignore"):
            return _MEASURES[name](self)

    def confidence_reaches(self, bound: Fraction) -> Array:
        return _reaches(bound, (self.both,), (self.a,))

    def lift_reaches(self, bound: Fraction) -> Array:
        return _reaches(bound, (self.both, self.n), (self.a, self.b))


def _reaches(bound: Fraction, above: tuple[Array, ...], below: tuple[Array, ...]) -> Array:
    """Whether a ratio of products is at least `bound`. Those too close for floats are settled in Python's integers."""
    ratio = np.prod(above, axis=0) / np.prod(below, axis=0)
    reaches: Array = ratio >= float(bound)
    close = np.flatnonzero(np.abs(ratio - float(bound)) <= 1e-12 * ratio)
    top, bottom = (
        np.prod([part[close].astype(np.int64).astype(object) for part in side], axis=0) for side in (above, below)
    )
    reaches[close] = top * bound.denominator >= bottom * bound.numerator
    return reaches


def _or_else(top: Array, bottom: Array, value: float) -> Array:
    return np.where(bottom == 0, value, top / bottom)


def _llr(t: Table) -> Array:
    """Dunning's G-squared. Every cell is `excess / n` from what independence expects, which keeps log1p exact."""

    def term(observed: Array, row: Array, column: Array, sign: int) -> Array:
        return np.where(observed > 0, observed * np.log1p(sign * t.excess / (row * column)), 0)

    not_a, not_b = t.n - t.a, t.n - t.b
    alike = term(t.both, t.a, t.b, 1) + term(not_a - t.b + t.both, not_a, not_b, 1)
    unlike = term(t.a - t.both, t.a, not_b, -1) + term(t.b - t.both, not_a, t.b, -1)
    llr: Array = np.maximum(2 * (alike + unlike), 0)
    return llr


def _npmi(t: Table) -> Array:
    return _or_else(np.log1p(t.excess / (t.a * t.b)), np.log1p((t.n - t.both) / t.both), 1)


_MEASURES: dict[str, Callable[[Table], Array]] = {
    "pair_count": lambda t: t.both,
    "support": lambda t: t.both / t.n,
    "confidence": lambda t: t.both / t.a,
    "lift": lambda t: t.both * t.n / (t.a * t.b),
    "leverage": lambda t: t.excess / (t.n * t.n),
    "conviction": lambda t: _or_else(t.a * (t.n - t.b), t.n * (t.a - t.both), np.inf),
    "jaccard": lambda t: t.both / (t.a + t.b - t.both),
    "cosine": lambda t: np.sqrt(t.both * t.both / (t.a * t.b)),
    "kulczynski": lambda t: t.both * (t.a + t.b) / (2 * t.a * t.b),
    "zhang": lambda t: _or_else(t.excess, np.maximum(t.both * (t.n - t.a), t.a * (t.b - t.both)), 0),
    "certainty": lambda t: _or_else(t.excess, t.a * (t.n - t.b), 0),
    "odds_ratio": lambda t: t.both * (t.n - t.a - t.b + t.both) / ((t.a - t.both) * (t.b - t.both)),
    "chi_squared": lambda t: _or_else(t.n * t.excess * t.excess, (t.a * (t.n - t.a)) * (t.b * (t.n - t.b)), 0),
    "llr": _llr,
    "npmi": _npmi,
}
