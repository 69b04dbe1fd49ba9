"""Every measure of association, with its formula and its traits. docs/analysis.md gives the formulas to users.

The options, the result's columns and the rankings all follow `MEASURES`, so a new measure is one entry there.
As `--help` lists the names, NumPy and SciPy are imported only inside the functions that need them.
"""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from freqpairs.measures.sums import VALUE_UNIT, WEIGHT_UNIT, Sum

if TYPE_CHECKING:
    from freqpairs.measures.contingency import Array, ContingencyTable

# `basket_share` gives every item this many imagined baskets of best-sellers, which steady the rare items.
PRIOR_BASKETS = 20


class Measure(NamedTuple):
    # Where it can be, a formula is one ratio of products. Equal values are then equal floats, and the item breaks ties.
    formula: Callable[["ContingencyTable"], "Array"]
    # It differs between a -> b and b -> a, so `mine` gives it two columns.
    directed: bool = False
    # It assumes that any two items of a basket are a pair, which does not hold with --within or --ordered.
    against_chance: bool = False
    # It is as high for items that avoid each other as for items that go together, so lists keep only the latter.
    unsigned: bool = False
    # A partner that shares more baskets with the item, and is no commoner, always scores higher. `recommend` may
    # then pass over most partners without scoring them. A test checks this against the lists from scoring them all.
    prunable: bool = False
    # --measures can ask for it as a column. Each of the others is always a column, or only ranks lists.
    optional: bool = True
    # Its formula reads these sums, which are taken only for a run that needs them. They need whole baskets.
    sums: tuple[Sum, ...] = ()
    # It goes by the sizes of the baskets, and so needs whole baskets too.
    uses_sizes: bool = False
    # A low value says that the items go together. It sorts upward, and cannot rank lists, whose scores add up.
    lower_is_stronger: bool = False
    # It is a chance that the partner is bought, so --trend may scale it.
    takes_trend: bool = False
    # Among one item's partners, it rises with the pair's weight in baskets plus this function of the partner's count
    # and the `occurrences`. Most partners can then be dropped as they are counted. The same test checks this.
    prior_weight: "Callable[[Array, Array], Array] | None" = None

    @property
    def needs_whole_baskets(self) -> bool:
        return bool(self.sums) or self.uses_sizes

    @property
    def needs_values(self) -> bool:
        return any(name.is_of_values for name in self.sums)

    def of(self, table: "ContingencyTable") -> "Array":
        """Its value for each pair of the table. That is NaN where the formula gives 0/0."""
        import numpy as np

        with np.errstate(divide="ignore", invalid="ignore"):
            return self.formula(table)


def _ratio(numerator: "Array", denominator: "Array", *, otherwise: float) -> "Array":
    import numpy as np

    return np.where(denominator == 0, otherwise, numerator / denominator)


def _conviction(t: "ContingencyTable") -> "Array":
    return _ratio(t.a * (t.n - t.b), t.n * (t.a - t.both), otherwise=float("inf"))


def _zhang(t: "ContingencyTable") -> "Array":
    import numpy as np

    return _ratio(t.excess, np.maximum(t.both * (t.n - t.a), t.a * (t.b - t.both)), otherwise=0)


def _certainty(t: "ContingencyTable") -> "Array":
    return _ratio(t.excess, t.a * (t.n - t.b), otherwise=0)


def _odds_ratio(t: "ContingencyTable") -> "Array":
    return t.both * (t.n - t.a - t.b + t.both) / ((t.a - t.both) * (t.b - t.both))


def _chi_squared(t: "ContingencyTable") -> "Array":
    return _ratio(t.n * t.excess * t.excess, (t.a * (t.n - t.a)) * (t.b * (t.n - t.b)), otherwise=0)


def _llr(t: "ContingencyTable") -> "Array":
    """Dunning's G-squared. Every cell is `excess / n` from what independence expects, which keeps log1p exact."""
    import numpy as np

    def term(observed: "Array", row: "Array", column: "Array", sign: int) -> "Array":
        return np.where(observed > 0, observed * np.log1p(sign * t.excess / (row * column)), 0)

    not_a, not_b = t.n - t.a, t.n - t.b
    alike = term(t.both, t.a, t.b, 1) + term(not_a - t.b + t.both, not_a, not_b, 1)
    unlike = term(t.a - t.both, t.a, not_b, -1) + term(t.b - t.both, not_a, t.b, -1)
    llr: Array = np.maximum(2 * (alike + unlike), 0)
    return llr


def _npmi(t: "ContingencyTable") -> "Array":
    import numpy as np

    return _ratio(np.log1p(t.excess / (t.a * t.b)), np.log1p((t.n - t.both) / t.both), otherwise=1)


def _prior_weight(partner_count: "Array", occurrences: "Array") -> "Array":
    weight: Array = PRIOR_BASKETS * partner_count / occurrences
    return weight


def _basket_share(t: "ContingencyTable") -> "Array":
    """The chance that one of the other items in a basket with the first item is the second."""
    share: Array = (t.sum(Sum.WEIGHT) / WEIGHT_UNIT + _prior_weight(t.b, t.occurrences)) / (t.a + PRIOR_BASKETS)
    return share


def _p_value(t: "ContingencyTable") -> "Array":
    """The chance that a Poisson count with the expected mean is at least the pair's."""
    import numpy as np
    from scipy.special import gammainc

    return np.where(t.both == 0, 1.0, gammainc(t.both, t.expected))


def _pair_value(t: "ContingencyTable") -> "Array":
    units: Array = t.sum(Sum.ROW_VALUE) + t.sum(Sum.PARTNER_VALUE)
    return units / VALUE_UNIT


def _attached_value(t: "ContingencyTable") -> "Array":
    return t.sum(Sum.PARTNER_VALUE) / VALUE_UNIT


MEASURES = {
    "pair_count": Measure(lambda t: t.both, prunable=True, optional=False),
    "support": Measure(lambda t: t.both / t.n, prunable=True, optional=False),
    "confidence": Measure(lambda t: t.both / t.a, directed=True, prunable=True, optional=False, takes_trend=True),
    "lift": Measure(lambda t: t.both * t.n / (t.a * t.b), against_chance=True, prunable=True, optional=False),
    "leverage": Measure(lambda t: t.excess / (t.n * t.n), against_chance=True, prunable=True),
    "conviction": Measure(_conviction, directed=True, against_chance=True, prunable=True),
    "jaccard": Measure(lambda t: t.both / (t.a + t.b - t.both), prunable=True),
    "cosine": Measure(lambda t: (t.both * t.both / (t.a * t.b)) ** 0.5, prunable=True),
    "kulczynski": Measure(lambda t: t.both * (t.a + t.b) / (2 * t.a * t.b), prunable=True),
    "zhang": Measure(_zhang, directed=True, against_chance=True, prunable=True),
    "certainty": Measure(_certainty, directed=True, against_chance=True, prunable=True),
    "odds_ratio": Measure(_odds_ratio, against_chance=True, prunable=True),
    "chi_squared": Measure(_chi_squared, against_chance=True, unsigned=True, prunable=True),
    "llr": Measure(_llr, against_chance=True, unsigned=True, prunable=True),
    "npmi": Measure(_npmi, against_chance=True, prunable=True),
    "adjusted_lift": Measure(lambda t: t.both / t.expected, against_chance=True, uses_sizes=True, prunable=True),
    "p_value": Measure(_p_value, against_chance=True, uses_sizes=True, lower_is_stronger=True),
    "pair_value": Measure(_pair_value, optional=False, sums=(Sum.ROW_VALUE, Sum.PARTNER_VALUE)),
    "attached_value": Measure(_attached_value, directed=True, sums=(Sum.PARTNER_VALUE,)),
    "basket_share": Measure(
        _basket_share, directed=True, optional=False, sums=(Sum.WEIGHT,), takes_trend=True, prior_weight=_prior_weight
    ),
}
OPTIONAL_MEASURES = tuple(name for name, measure in MEASURES.items() if measure.optional)


def sums_for(names: Iterable[str]) -> set[Sum]:
    """The sums that must be taken beside the counts to work out these measures."""
    return {each for name in names for each in MEASURES[name].sums}
