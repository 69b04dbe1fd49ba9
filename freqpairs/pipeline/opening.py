"""The first step: find the input and the tables beside it, so that a fault in any shows before the counting."""

from fractions import Fraction
from typing import NamedTuple

from freqpairs.analysis.selection import PairFilter
from freqpairs.analysis.shop import Shop, read_shop
from freqpairs.io.baskets import BasketInput, open_baskets
from freqpairs.io.lookups.labels import Labels, open_labels
from freqpairs.io.run import Run
from freqpairs.options import Options
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.items import Query


class OpenedInput(NamedTuple):
    """The input, ready to be read, and the options that could be understood only with it at hand."""

    run: Run[Options]
    input: BasketInput  # as the catalogue and the ids to leave out have changed it
    labels: Labels | None
    shop: Shop
    query: Query
    pair_filter: PairFilter


def open_input(run: Run[Options]) -> OpenedInput:
    options = run.options
    with run.backend.stage("find input", quiet=True):
        baskets = open_baskets(run.source, options, run.tuning, run.backend)
        labels = open_labels(run) if options.labels else None
        shop = read_shop(run, baskets.item_type)
        baskets = shop.applied_to(baskets, run.backend)
    containing = baskets.cleaning.named(options.containing, baskets.item_type) if options.containing else None
    query = Query(Threshold(options.min_count or 1, options.min_support or Fraction(0)), containing)
    pair_filter = PairFilter(options.min_confidence, options.min_lift, shop.rulebook)
    return OpenedInput(run, baskets, labels, shop, query, pair_filter)
