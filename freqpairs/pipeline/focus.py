"""Read the baskets of `compare`, with those of the focus marked, so that one count serves both sides."""

from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow.compute as pc

from freqpairs.analysis.comparison import EitherSideFilter
from freqpairs.errors import UsageError, excerpt
from freqpairs.io.cleaning import Cleaning, as_mask
from freqpairs.options.time import instant, written
from freqpairs.pipeline.counting import pack_baskets
from freqpairs.pipeline.opening import OpenedInput
from freqpairs.stages.engine import COUNT_ITEMS, Engine
from freqpairs.stages.frequent import Threshold
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.split import begins_after, marked
from freqpairs.stages.timeline import whole_baskets


def pack_periods(opened: OpenedInput, split_at: str) -> Engine:
    """The focus is the baskets that begin at or after a moment."""
    engine = pack_baskets(opened, marked(_whole_baskets(opened), begins_after(instant(split_at) - 1)))
    base, focus = side_sizes(engine)
    if not (base and focus):
        oldest, newest = map(written, engine.census.period)
        raise UsageError(
            f"no basket begins {'before' if focus else 'at or after'} --split-at {split_at}, as the events run from "
            f"{oldest} to {newest}. Give a time between those"
        )
    return engine


def pack_segment_and_rest(opened: OpenedInput, value: str) -> Engine:
    """The focus is the baskets of one segment. All baskets are then counted together, with no segments."""
    baskets = _whole_baskets(opened)
    engine = pack_baskets(opened, baskets._replace(rows=baskets.rows.map(partial(_marked_in_segment, value))))
    base, focus = side_sizes(engine)
    if not focus:
        raise UsageError(f"--focus {excerpt(value)} matches no value of --segment-col. Check its spelling")
    if not base:
        raise UsageError(
            f"all baskets have the --focus {excerpt(value)}, so there are no others to compare with. Give more input"
        )
    return engine


def side_sizes(engine: Engine) -> tuple[int, int]:
    """How many baskets the base has, and how many the focus."""
    focus = engine.census.marked_lengths.total()
    return engine.census.lengths.total() - focus, focus


def for_either_side(opened: OpenedInput, engine: Engine) -> OpenedInput:
    """Ask for the pairs that reach the threshold on either side.

    The stages see only the count on both sides together. That must reach the lower of the two thresholds.
    """
    threshold = opened.query.threshold
    _, totals, focus_totals = engine.census.totals_by_segment()
    assert focus_totals is not None
    base, focus = totals.baskets - focus_totals.baskets, focus_totals.baskets
    # In a segment, one side may have no baskets.
    smaller_side = np.where(np.minimum(base, focus) > 0, np.minimum(base, focus), totals.baskets)
    query = replace(opened.query, threshold=Threshold(), floors=threshold.counts(smaller_side))
    return opened._replace(query=query, pair_filter=EitherSideFilter.of(opened.pair_filter, threshold))


def _whole_baskets(opened: OpenedInput) -> Baskets:
    run = opened.run
    with run.backend.stage(COUNT_ITEMS, quiet=True):
        return whole_baskets(run.backend, opened.input.baskets, run.tuning)


def _marked_in_segment(value: str, rows: Rows) -> Rows:
    assert rows.segment is not None
    try:
        wanted = Cleaning(is_text=False).named([value], rows.segment.type)
    except UsageError:
        raise UsageError(
            f"--segment-col is of type {rows.segment.type}, so --focus must be a value of that type"
        ) from None
    return replace(rows, marks=as_mask(pc.is_in(rows.segment, wanted, skip_nulls=True)), segment=None)
