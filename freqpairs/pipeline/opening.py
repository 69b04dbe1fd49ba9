"""The first step: find the input and the tables beside it, so that a fault in any shows before the counting."""

from dataclasses import replace
from fractions import Fraction
from typing import NamedTuple

from freqpairs.analysis.selection import PairFilter
from freqpairs.analysis.shop import Shop, read_shop
from freqpairs.io.baskets import BasketInput, open_baskets
from freqpairs.io.columns import loosely, require_column
from freqpairs.io.lookups.labels import Labels, open_labels
from freqpairs.io.lookups.lookup_table import LookupTable, open_lookup_table
from freqpairs.io.run import Run
from freqpairs.options import LOOKUP_OPTIONS, Options
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import Query


class OpenedInput(NamedTuple):
    """The input, ready to be read, and the options that could be understood only with it at hand."""

    run: Run[Options]
    input: BasketInput  # as the catalogue and the ids to leave out have changed it
    labels: Labels | None
    shop: Shop
    skipped_rows: dict[str, int]  # How many broken rows each table about items has, by the option that names it.
    query: Query
    pair_filter: PairFilter


def open_input(run: Run[Options]) -> OpenedInput:
    options = run.options
    with run.backend.stage("find input", quiet=True):
        tables = {name: open_lookup_table(name, run) for name in LOOKUP_OPTIONS if getattr(options, name)}
        baskets = open_baskets(run.source, _options_of_input(run, tables.get("items")), run.tuning, run.backend)
        labels = open_labels(tables["labels"]) if options.labels else None
        shop = read_shop(run, tables, baskets.item_type)
        skipped_rows = {name: table.skipped_rows() for name, table in tables.items()}
        baskets = shop.applied_to(baskets, run.backend)
    containing = baskets.cleaning.named(options.containing, baskets.item_type) if options.containing else None
    query = Query(Threshold(options.min_count or 1, options.min_support or Fraction(0)), containing)
    pair_filter = PairFilter(options.min_confidence, options.min_lift, shop.rulebook, options.significant)
    return OpenedInput(run, baskets, labels, shop, skipped_rows, query, pair_filter)


def _options_of_input(run: Run[Options], catalogue: LookupTable | None) -> Options:
    """`--fill-down` names columns of the input and of the catalogue. Keep the names that are for the input."""
    options = run.options
    if catalogue is None or not options.fill_down:
        return options
    if not catalogue.columns:  # It will be refused as empty, which is more to the point than a missing column.
        return replace(options, fill_down=())
    if not options.basket_col:  # Nothing in such an input can be filled.
        for name in options.fill_down:
            require_column(name, catalogue.columns, catalogue.name)
        return replace(options, fill_down=())
    in_catalogue = set(map(loosely, catalogue.columns))
    if in_catalogue.isdisjoint(map(loosely, options.fill_down)):
        return options
    in_input = run.source.open(options, run.tuning, run.backend).schema().names
    only_in_catalogue = in_catalogue - set(map(loosely, [*in_input, *options.basket_col]))
    return replace(
        options, fill_down=tuple(name for name in options.fill_down if loosely(name) not in only_in_catalogue)
    )
