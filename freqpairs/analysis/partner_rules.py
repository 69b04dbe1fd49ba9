"""`--partner-where`, `--different` and `--same`: which item may be a partner of which."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from freqpairs.io.lookups.catalogue import UNKNOWN, Catalogue
from freqpairs.kernels.encoding import encode_code_pairs
from freqpairs.kernels.jit import Array
from freqpairs.stages.frequent import FrequentItems

NO_GROUP = np.int32(-1)


class PartnerRules(NamedTuple):
    """The rules for one set of frequent items. Each array has an entry for each item, by its rank."""

    # Items have the same group if they agree in their segment, and in all the columns of `--same`.
    group: Array
    # This is the item's group, or NO_GROUP if it fails `--partner-where`.
    partner_group: Array
    # These are the codes of the values in each column of `--different`.
    different: tuple[Array, ...]

    @classmethod
    def none(cls, items: FrequentItems) -> "PartnerRules":
        """The rules that allow any two items of one segment."""
        group = items.segment_of.astype(np.int32)
        return cls(group, group, ())

    def allow(self, items: Array, partners: Array) -> Array:
        """Whether each of the `items` may have the partner at the same position."""
        allowed: Array = self.group[items] == self.partner_group[partners]
        for codes in self.different:
            allowed &= codes[items] != codes[partners]
        return allowed


@dataclass
class Rulebook:
    """The catalogue and the options, from which each task makes the rules for the items that turn out frequent."""

    catalogue: Catalogue
    different: tuple[str, ...]
    same: tuple[str, ...]
    # Every batch of a count asks about the same items, so the last answer is kept.
    _last: tuple[FrequentItems, PartnerRules] | None = None

    def of(self, items: FrequentItems) -> PartnerRules:
        last = self._last  # It is read only once, as another thread may replace it.
        if last is None or last[0] is not items:
            last = self._last = items, self._rules_for(items)
        return last[1]

    def _rules_for(self, items: FrequentItems) -> PartnerRules:
        positions = self.catalogue.ids.positions(items.items)
        group = items.segment_of
        for name in self.same:
            group = encode_code_pairs(group, self._codes(name, positions)).codes
        group = group.astype(np.int32)
        partner_group = group
        if self.catalogue.may_be_partner is not None:
            partner_group = np.where(self.catalogue.may_be_partner[positions], group, NO_GROUP)
        return PartnerRules(group, partner_group, tuple(self._codes(name, positions) for name in self.different))

    def _codes(self, name: str, positions: Array) -> Array:
        """The codes in a column of the catalogue. An unknown value differs from all, so each gets a new code."""
        column = self.catalogue.columns[name]
        codes = column.codes[positions]
        new_codes = len(column.values) + np.arange(len(positions))
        return np.where(codes == UNKNOWN, new_codes, codes).astype(np.uint32)
