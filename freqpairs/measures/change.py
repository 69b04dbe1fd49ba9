"""How a pair differs between the two sides of `compare`, in standard errors."""

import numpy as np

from freqpairs.measures.contingency import Array, ContingencyTable


def change(base: ContingencyTable, focus: ContingencyTable) -> Array:
    """How much commoner the pair is in the focus."""
    return _deviation(base.both, focus.both, base.n, focus.n)


def association_change(base: ContingencyTable, focus: ContingencyTable) -> Array:
    """The same, beyond what the two items' own sales explain. It is NaN if a side lacks one of them.

    Items that sell more meet more: as the product of their counts if they are unrelated, and as its root if they sell
    as a set. Only a change beyond both counts.
    """
    if_unrelated = _deviation(base.both, focus.both, base.expected, focus.expected)
    if_a_set = _deviation(base.both, focus.both, np.sqrt(base.a * base.b), np.sqrt(focus.a * focus.b))
    smaller = np.where(np.abs(if_unrelated) <= np.abs(if_a_set), if_unrelated, if_a_set)
    return np.where(if_unrelated * if_a_set <= 0, 0.0, np.where(np.isnan(if_unrelated), np.nan, smaller))


def _deviation(base: Array, focus: Array, base_size: Array, focus_size: Array) -> Array:
    """How far `focus` lies above what it would be if the two counts were as their sizes. It is NaN if a size is 0.

    This is the signed root of the likelihood ratio statistic for two Poisson counts.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        # Both counts are `excess / (base_size + focus_size)` from what is expected, which keeps log1p exact.
        excess = focus * base_size - base * focus_size
        total = base + focus
        of_base = np.where(base > 0, base * np.log1p(-excess / (total * base_size)), 0)
        of_focus = np.where(focus > 0, focus * np.log1p(excess / (total * focus_size)), 0)
        deviation = np.copysign(np.sqrt(np.maximum(2 * (of_base + of_focus), 0)), excess)
    return np.where((base_size > 0) & (focus_size > 0), deviation, np.nan)
