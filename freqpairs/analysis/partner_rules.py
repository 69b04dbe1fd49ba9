"""`--partner-where`, `--different` and `--same`: which item may be a partner of which."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from freqpairs.io.lookups.catalogue import UNKNOWN, Catalogue
from freqpairs.kernels.encoding import encode_code_pairs
from freqpairs.kernels.jit import Array
from freqpairs.stages.frequent import FrequentItems


class PartnerRules(NamedTuple):
    """By the items' ranks."""

    group: Array  # items that agree in their segment and in all of `--same` have one number
    partner_group: Array  # the same, or -1 for an item that may not be a partner
    different: tuple[Array, ...]

    @classmethod
    def none(cls, items: FrequentItems) -> "PartnerRules":
        group = items.segment_of.astype(np.int32)
        return cls(group, group, ())

    def allow(self, rows: Array, partners: Array) -> Array:
        allowed: Array = self.group[rows] == self.partner_group[partners]
        for values in self.different:
            allowed &= values[rows] != values[partners]
        return allowed


@dataclass(frozen=True)
class Rulebook:
    catalogue: Catalogue
    different: tuple[str, ...]
    same: tuple[str, ...]
    # Every batch of a count asks about the same items.
    _last: list[tuple[FrequentItems, PartnerRules]] = field(default_factory=list)

    def of(self, items: FrequentItems) -> PartnerRules:
        for known, rules in self._last[:]:
            if known is items:
                return rules
        catalogue = self.catalogue
        rows = catalogue.ids.positions(items.items)

        def values(name: str) -> Array:
            """An unknown value differs from all, so each gets a number of its own."""
            codes, known = catalogue.columns[name]
            return np.where(codes[rows] == UNKNOWN, len(known) + np.arange(len(rows)), codes[rows]).astype(np.uint32)

        group = items.segment_of
        for name in self.same:
            group = encode_code_pairs(group, values(name)).codes
        group = group.astype(np.int32)
        may = catalogue.may_be_partner
        partner_group = group if may is None else np.where(may[rows], group, np.int32(-1))
        rules = PartnerRules(group, partner_group, tuple(map(values, self.different)))
        self._last[:] = [(items, rules)]
        return rules
