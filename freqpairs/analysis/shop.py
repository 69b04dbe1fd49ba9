"""What the catalogue and the ids to leave out do to the baskets, and what a run says of them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from freqpairs.analysis.partner_rules import Rulebook
from freqpairs.arrays import python_values
from freqpairs.backends.base import Shared
from freqpairs.errors import excerpt
from freqpairs.io.baskets import BasketInput
from freqpairs.io.cleaning import Cleaning
from freqpairs.io.lookups.catalogue import UNKNOWN, CodedColumn, read_catalogue, read_excluded
from freqpairs.io.lookups.ids import Ids
from freqpairs.io.run import Run
from freqpairs.kernels.encoding import encode
from freqpairs.options import Options
from freqpairs.stages.rows import Counters, Rows

NO_LEVEL = "items_without_level"
# The items without a level travel in the notes, to be counted, but only up to so many.
MOST_NOTED = 1000


class Shop:
    def __init__(self, run: Run[Options], reading: BasketInput) -> None:
        options, share = run.options, run.backend.share
        self._level, self._catalogue, self.rulebook = options.item_level, None, None
        self.details: dict[str, Any] | None = None
        rows = reading.baskets.rows
        excluded = None if options.exclude_items is None else read_excluded(run, reading.item_type)
        self._excludes = bool(excluded)
        if excluded:
            rows = rows.map(partial(_without, share(excluded)))
        if options.items is not None:
            catalogue = read_catalogue(run, reading.item_type)
            self.details = {"name": catalogue.name, "id_column": catalogue.id_column, "ids": len(catalogue.ids)}
            if self._level:
                levels = catalogue.columns[self._level]
                rows = rows.map(partial(_at_level, share((catalogue.ids, levels))))
                cleaning = Cleaning(is_text=True, ignore_case=options.ignore_case)
                reading = reading._replace(item_type=levels.values.type, cleaning=cleaning)
            if options.has_partner_rules:
                of_items = catalogue.by(self._level) if self._level else catalogue
                self.rulebook = share(Rulebook(of_items, options.different, options.same))
            self._catalogue = catalogue
        self.reading = reading._replace(baskets=reading.baskets._replace(rows=rows))

    def notices(self, items: pa.Array, counters: Counters, *, every_item: bool) -> Iterator[str]:
        """Say how many items the catalogue lacks, here and in `details`. `items` are the frequent ones, or all."""
        if self._excludes and not counters["excluded_items"]:
            yield "no id of --exclude-items is in the input. They must be in its first column, or in --item-col"
        if self._catalogue is None or self.details is None:
            return
        remedy = f"Add them, or check that the ids are in its column {excerpt(self._catalogue.id_column)}"
        if self._level:
            lacked = sorted(key[1] for key in counters if isinstance(key, tuple) and key[0] == NO_LEVEL)
            self.details["lacks"] = min(len(lacked), MOST_NOTED + 1)
            count = f"over {MOST_NOTED:,}" if len(lacked) > MOST_NOTED else f"{len(lacked):,}"
            for first in lacked[:1]:
                yield (
                    f"the catalogue lacks a {excerpt(self._level)} for {count} of the items, such as {excerpt(first)}, "
                    f"so they were left out {counters[NO_LEVEL]:,} times. {remedy}"
                )
            return
        items, ids = items.take(encode(items).firsts), self._catalogue.ids
        missing = items.filter(ids.positions(items) == len(ids))
        self.details["lacks"] = len(missing)
        for first in python_values(missing[:1]):
            yield (
                f"the catalogue lacks {len(missing):,} of the {len(items):,} {'' if every_item else 'frequent '}items, "
                f"such as {excerpt(first)}. {remedy}"
            )


def _without(excluded: Shared[Ids], rows: Rows) -> Rows:
    return rows.without_items(excluded.value.positions(rows.items) < len(excluded.value), "excluded_items")


def _at_level(shared: Shared[tuple[Ids, CodedColumn]], rows: Rows) -> Rows:
    ids, (level_of, levels) = shared.value
    codes = level_of[ids.positions(rows.items)]
    if (unknown := codes == UNKNOWN).any():
        # A block's dictionary may hold items that a filter took out of its rows.
        occurs = np.zeros(len(codes), bool)
        occurs[rows.codes] = True
        noted = python_values(rows.items.filter(unknown & occurs).sort()[: MOST_NOTED + 1])
        rows = replace(rows, counters=rows.counters + Counters((NO_LEVEL, str(item)) for item in noted))
        rows, codes = rows.without_items(unknown, NO_LEVEL), codes[~unknown]
    rows = rows.respelled(pa.array(codes))
    return replace(rows, items=levels.take(rows.items))
