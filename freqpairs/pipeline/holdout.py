"""`--holdout`: part the baskets into those to learn from and those to score on, from one read of the input."""

from typing import NamedTuple

from freqpairs.errors import UsageError
from freqpairs.options.time import nanoseconds, written
from freqpairs.pipeline.counting import pack_baskets
from freqpairs.pipeline.opening import OpenedInput
from freqpairs.stages.engine import COUNT_ITEMS, Engine
from freqpairs.stages.split import TimeSpan, begins_after, sides, time_span
from freqpairs.stages.timeline import whole_baskets


class HeldOut(NamedTuple):
    engine: Engine
    after: int  # Its baskets begin later than this.


def hold_out(opened: OpenedInput, holdout: str) -> tuple[Engine, HeldOut]:
    """The baskets to learn from, and those that begin in the last `holdout` before the newest event."""
    _, options, tuning, backend = opened.run
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets = whole_baskets(backend, opened.input.baskets, tuning)
        baskets = baskets._replace(rows=baskets.rows.cache())
        span = time_span(baskets)
    after = _cutoff(span, holdout) if span else 0
    earlier, later = sides(baskets, begins_after(after))
    learned = pack_baskets(opened, earlier)
    held_out = Engine(backend, later, tuning, options.max_basket_size)
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets.rows.uncache()
    return learned, HeldOut(held_out, after)


def _cutoff(span: TimeSpan, holdout: str) -> int:
    after = span.newest_event - nanoseconds(holdout)
    if span.first_begin > after:
        raise UsageError(
            f"--holdout {holdout} leaves nothing to learn from, as the events run only from "
            f"{written(span.first_begin)} to {written(span.newest_event)}. Shorten it, or give more input"
        )
    if span.last_begin <= after:
        raise UsageError(
            f"--holdout {holdout} holds out nothing, as the last basket begins at {written(span.last_begin)} and the "
            f"newest event is at {written(span.newest_event)}. Lengthen it, or if --basket-col is a user, give "
            "--session-gap"
        )
    return after
