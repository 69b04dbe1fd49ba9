"""`--trend`: mark the recent baskets, so that stage 1 also counts each item among those."""

from freqpairs.options.time import MOST, nanoseconds
from freqpairs.pipeline.counting import pack_baskets
from freqpairs.pipeline.opening import OpenedInput
from freqpairs.stages.engine import COUNT_ITEMS, Engine
from freqpairs.stages.rows import Baskets
from freqpairs.stages.split import begins_after, marked, time_span
from freqpairs.stages.timeline import whole_baskets


def with_recent_marked(baskets: Baskets, trend: str | None, instant: int | None = None) -> Baskets:
    """Mark the whole baskets that begin in the last `trend` before the instant. With no trend, nothing is marked.

    The instant is by default the newest event. Finding that reads the baskets, so they should be cached.
    """
    if trend is None:
        return baskets
    if instant is None:
        span = time_span(baskets)
        instant = span.newest_event if span else 0
    return marked(baskets, begins_after(max(-MOST - 1, instant - nanoseconds(trend))))


def pack_with_trend(opened: OpenedInput, trend: str | None) -> Engine:
    """Read the input's baskets, and mark those that begin in the last `trend` before the newest event."""
    if trend is None:
        return pack_baskets(opened)
    backend = opened.run.backend
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets = whole_baskets(backend, opened.input.baskets, opened.run.tuning)
        baskets = baskets._replace(rows=baskets.rows.cache())
        with_marks = with_recent_marked(baskets, trend)
    engine = pack_baskets(opened, with_marks)
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets.rows.uncache()
    return engine
