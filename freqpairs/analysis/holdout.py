"""`--holdout`: part the baskets by when they begin, before anything is counted."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from freqpairs.errors import UsageError
from freqpairs.io.run import Run
from freqpairs.options.time import nanoseconds, written
from freqpairs.stages.engine import COUNT_ITEMS, Engine
from freqpairs.stages.rows import Baskets, Counters, Rows
from freqpairs.stages.timeline import whole_baskets


class HeldOut(NamedTuple):
    engine: Engine
    after: int  # its baskets begin later than this


def hold_out(run: Run, baskets: Baskets) -> tuple[Engine, HeldOut]:
    """The baskets to learn from, and the others. The input is read once, and no block holds some of both."""
    _, options, tuning, backend = run
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets = whole_baskets(backend, baskets, tuning)
        rows = baskets.rows.cache()
        spans = rows.flat_map(_span).collect()
    after = _cutoff(spans, options.holdout or "") if spans else 0
    earlier, later = (baskets._replace(rows=rows.map(partial(_side, after, is_later))) for is_later in (False, True))
    learned, held_out = (Engine(backend, side, tuning, options.max_basket_size) for side in (earlier, later))
    with backend.stage(COUNT_ITEMS, quiet=True):
        rows.uncache()
    return learned, HeldOut(held_out, after)


def _span(rows: Rows) -> list[tuple[int, int, int]]:
    """When the first basket begins, when the last begins, and the newest event."""
    if rows.times is None or not len(rows.times):
        return []
    begins = rows.times[rows.offsets[:-1][np.diff(rows.offsets) > 0]]
    return [(int(begins.min()), int(begins.max()), int(rows.times.max()))]


def _cutoff(spans: list[tuple[int, int, int]], holdout: str) -> int:
    first, last, newest = (pick(times) for pick, times in zip((min, max, max), zip(*spans, strict=True), strict=True))
    after = int(newest - nanoseconds(holdout))
    if first > after:
        raise UsageError(
            f"--holdout {holdout} leaves nothing to learn from, as the events run only from {written(first)} to "
            f"{written(newest)}. Shorten it, or give more input"
        )
    if last <= after:
        raise UsageError(
            f"--holdout {holdout} holds out nothing, as the last basket begins at {written(last)} and the newest event "
            f"is at {written(newest)}. Lengthen it, or if --basket-col is a user, give --session-gap"
        )
    return after


def _side(after: int, is_later: bool, rows: Rows) -> Rows:
    """What reading left out, and the baskets that it emptied, are counted with the earlier side."""
    begins_later = np.diff(rows.offsets) > 0
    if rows.times is not None:
        begins_later[begins_later] = rows.times[rows.offsets[:-1][begins_later]] > after
    chosen = np.flatnonzero(begins_later == is_later)
    return replace(
        rows if len(chosen) == len(rows) else rows.take(chosen), counters=Counters() if is_later else rows.counters
    )
