"""What the catalogue and the ids to leave out do to the baskets, and what a run reports about them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from freqpairs.analysis.notices import lookalike_difference
from freqpairs.analysis.partner_rules import Rulebook
from freqpairs.arrays import python_values
from freqpairs.backends.base import Backend, Shared
from freqpairs.errors import excerpt
from freqpairs.io.baskets import BasketInput
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.io.lookups.catalogue import UNKNOWN, Catalogue, CodedColumn, read_catalogue, read_excluded
from freqpairs.io.lookups.ids import Ids
from freqpairs.io.lookups.lookup_table import LookupTable
from freqpairs.io.run import Run
from freqpairs.kernels.encoding import encode
from freqpairs.options import Options
from freqpairs.stages.rows import Counters, Rows

NO_LEVEL = "items_without_level"
# Each item without a category gets a counter of its own, so that the run can say how many there are, up to this many.
MOST_REPORTED = 1000


class Shop(NamedTuple):
    """The tables of `--items` and `--exclude-items`, once they are read. A run may have neither."""

    options: Options
    excluded: Ids | None
    catalogue: Catalogue | None
    rulebook: Shared[Rulebook] | None

    def applied_to(self, source: BasketInput, backend: Backend) -> BasketInput:
        """Take the excluded items out of the baskets, and with `--item-level`, replace each item with its category."""
        rows = source.baskets.rows
        if self.excluded:
            rows = rows.map(partial(_without, backend.share(self.excluded)))
        if self.catalogue and self.options.item_level:
            categories = self.catalogue.columns[self.options.item_level]
            rows = rows.map(partial(_as_categories, backend.share((self.catalogue.ids, categories))))
            cleaning = Cleaning(is_text=True, ignore_case=self.options.ignore_case)
            source = source._replace(item_type=categories.values.type, cleaning=cleaning)
        return source._replace(baskets=source.baskets._replace(rows=rows))

    def details(self, items: pa.Array, counters: Counters) -> dict[str, Any] | None:
        """Describe the catalogue for the summary. `items` are the frequent ones, or all."""
        catalogue = self.catalogue
        if catalogue is None:
            return None
        if self.options.item_level:
            lacks = min(len(_items_without_category(counters)), MOST_REPORTED + 1)
        else:
            lacks = len(_not_in(catalogue, _distinct(items)))
        return {"name": catalogue.name, "id_column": catalogue.id_column, "ids": len(catalogue.ids), "lacks": lacks}

    def notices(self, items: pa.Array, counters: Counters, *, every_item: bool) -> Iterator[str]:
        """Warn where the tables do not match the input. `items` are the frequent ones, unless `every_item` is set."""
        if self.excluded and not counters["excluded_items"]:
            yield "no id of --exclude-items is in the input. They must be in its first column, or in --item-col"
        if self.catalogue is None:
            return
        for column, examples in self.catalogue.lookalikes.items():
            yield from _lookalike_notices(column, examples)
        if self.options.item_level:
            cause = _lack_of_categories(self.options.item_level, counters)
        else:
            cause = _lack_of_items(self.catalogue, _distinct(items), "items" if every_item else "frequent items")
        if cause:
            yield f"{cause}. Add them, or check that the ids are in its column {excerpt(self.catalogue.id_column)}"


def read_shop(run: Run[Options], tables: Mapping[str, LookupTable], item_type: pa.DataType) -> Shop:
    """Read the `tables`, which are given by their options. Their ids will be matched with items of `item_type`."""
    options = run.options
    excluded = read_excluded(tables["exclude_items"], item_type) if options.exclude_items else None
    catalogue = read_catalogue(tables["items"], item_type) if options.items else None
    rulebook = None
    if catalogue and options.has_partner_rules:
        counted = catalogue.of_categories(options.item_level) if options.item_level else catalogue
        rulebook = run.backend.share(Rulebook(counted, options.different, options.same))
    return Shop(options, excluded, catalogue, rulebook)


def _without(excluded: Shared[Ids], rows: Rows) -> Rows:
    return rows.without_items(excluded.value.contains(rows.items), "excluded_items")


def _as_categories(shared: Shared[tuple[Ids, CodedColumn]], rows: Rows) -> Rows:
    ids, categories = shared.value
    codes = categories.codes[ids.positions(rows.items)]
    # A null item stands for an event with no item, which stays until the sessions are cut.
    is_unknown = (codes == UNKNOWN) & as_mask(rows.items.is_valid())
    if is_unknown.any():
        # A block's dictionary may hold items that a filter took out of its rows.
        occurs = np.zeros(len(codes), bool)
        occurs[rows.codes] = True
        reported = python_values(rows.items.filter(is_unknown & occurs).sort()[: MOST_REPORTED + 1])
        rows = replace(rows, counters=rows.counters + Counters((NO_LEVEL, str(item)) for item in reported))
        rows = rows.without_items(is_unknown, NO_LEVEL)
        codes = codes[~is_unknown]
    # The items of one category are joined as numbers, which is quicker, and only then get the category's value.
    rows = rows.respelled(pa.array(codes, mask=as_mask(rows.items.is_null())))
    return replace(rows, items=categories.values.take(rows.items))


def _lookalike_notices(column: str, examples: list[str]) -> Iterator[str]:
    for one, other in zip(examples[::2], examples[1::2], strict=True):
        difference, _ = lookalike_difference(one, other)
        yield (
            f"some values in the catalogue's column {excerpt(column)} differ only by {difference}, and were kept "
            "apart. To join them, spell them alike there"
        )


def _lack_of_categories(column: str, counters: Counters) -> str | None:
    lacking = _items_without_category(counters)
    if not lacking:
        return None
    how_many = f"over {MOST_REPORTED:,}" if len(lacking) > MOST_REPORTED else f"{len(lacking):,}"
    return (
        f"the catalogue lacks a {excerpt(column)} for {how_many} of the items, such as {excerpt(min(lacking))}, "
        f"so they were left out {counters[NO_LEVEL]:,} times"
    )


def _lack_of_items(catalogue: Catalogue, items: pa.Array, noun: str) -> str | None:
    lacking = _not_in(catalogue, items)
    if not len(lacking):
        return None
    [example] = python_values(lacking[:1])
    return f"the catalogue lacks {len(lacking):,} of the {len(items):,} {noun}, such as {excerpt(example)}"


def _items_without_category(counters: Counters) -> list[str]:
    return [key[1] for key in counters if isinstance(key, tuple) and key[0] == NO_LEVEL]


def _not_in(catalogue: Catalogue, items: pa.Array) -> pa.Array:
    return items.filter(~catalogue.ids.contains(items))


def _distinct(items: pa.Array) -> pa.Array:
    """An item comes once for each segment that has it."""
    return items.take(encode(items).firsts)
