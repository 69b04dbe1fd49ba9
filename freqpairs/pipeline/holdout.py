"""`--holdout`: part the baskets into those to learn from and those to score on, from one read of the input.

The baskets are held out first. So nothing that shapes the lists, such as --last, changes the baskets that score them.
"""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from freqpairs.errors import UsageError
from freqpairs.io.row_filters import FILTERED
from freqpairs.io.run import Run
from freqpairs.options import Options
from freqpairs.options.time import MOST, nanoseconds, written
from freqpairs.pipeline.counting import pack_baskets
from freqpairs.pipeline.opening import OpenedInput, open_input
from freqpairs.pipeline.recent import with_recent_marked
from freqpairs.stages.engine import COUNT_ITEMS, Engine
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.scattered import scattered, with_keys
from freqpairs.stages.split import TimeSpan, begins_after, sides, time_span
from freqpairs.stages.timeline import whole_baskets


class Sides(NamedTuple):
    opened: OpenedInput
    learned: Engine
    held_out: Engine
    # These are None if the held-out baskets are scattered.
    cutoff: int | None = None  # The held-out baskets begin later than this.
    recent: Engine | None = None  # The baskets that begin in as long a time before the cutoff, if there are any.


def hold_out_newest(run: Run[Options], duration: str, trend: str | None) -> Sides:
    """Hold out the baskets that begin in the last `duration` before the newest event. A trend ends at the cutoff."""
    _, options, tuning, backend = run
    # --last counts back from the cutoff, which is known only once the input has been read.
    opened = open_input(run._replace(options=replace(options, last=None)))._replace(run=run)
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets = whole_baskets(backend, opened.input.baskets, tuning)
        baskets = baskets._replace(rows=baskets.rows.cache())
        span = time_span(baskets)
    cutoff = _cutoff(span, duration) if span else 0
    earlier, later = sides(baskets, begins_after(cutoff))
    _, recent = sides(earlier, begins_after(max(-MOST - 1, cutoff - nanoseconds(duration))))
    if options.last:
        since = max(-MOST, cutoff - nanoseconds(options.last) + 1)
        earlier = earlier._replace(rows=earlier.rows.map(partial(_events_since, since)))
        opened = opened._replace(input=opened.input._replace(period=opened.input.period._replace(since=since)))
    learned = pack_baskets(opened, with_recent_marked(earlier, trend, cutoff))
    held_out = Engine(backend, later, tuning, None)
    recent_engine = Engine(backend, recent, tuning, options.max_basket_size)
    _uncache(run, baskets)
    return Sides(opened, learned, held_out, cutoff, recent_engine if recent_engine.census.lengths else None)


def hold_out_share(run: Run[Options], share: Fraction, trend: str | None) -> Sides:
    """Hold out a fixed share of the baskets, scattered all over the input."""
    tuning, backend = run.tuning, run.backend
    opened = open_input(run)
    with backend.stage(COUNT_ITEMS, quiet=True):
        baskets = opened.input.baskets
        baskets = whole_baskets(backend, baskets, tuning) if baskets.keyed else with_keys(baskets)
        baskets = baskets._replace(rows=baskets.rows.cache())
        kept, chosen = sides(baskets, scattered(share))
        kept = with_recent_marked(kept, trend)
    held_out = Engine(backend, chosen, tuning, None)
    learned = pack_baskets(opened, kept)
    _uncache(run, baskets)
    if not held_out.census.lengths:
        raise UsageError(
            f"--holdout holds out none of the {learned.census.lengths.total():,} baskets. Raise it, or give more input"
        )
    return Sides(opened, learned, held_out)


def _uncache(run: Run[Options], baskets: Baskets) -> None:
    with run.backend.stage(COUNT_ITEMS, quiet=True):
        baskets.rows.uncache()


def _cutoff(span: TimeSpan, duration: str) -> int:
    cutoff = span.newest_event - nanoseconds(duration)
    if span.first_begin > cutoff:
        raise UsageError(
            f"--holdout {duration} leaves nothing to learn from, as the events run only from "
            f"{written(span.first_begin)} to {written(span.newest_event)}. Shorten it, or give more input"
        )
    if span.last_begin <= cutoff:
        raise UsageError(
            f"--holdout {duration} holds out nothing, as the last basket begins at {written(span.last_begin)} and the "
            f"newest event is at {written(span.newest_event)}. Lengthen it, or if --basket-col is a user, give "
            "--session-gap"
        )
    return cutoff


def _events_since(since: int, rows: Rows) -> Rows:
    """A basket that loses all its events is dropped, and is not counted as an empty one."""
    assert rows.times is not None
    kept = rows.keep_events(rows.times >= since, FILTERED)
    was_emptied = (np.diff(kept.offsets) == 0) & (np.diff(rows.offsets) > 0)
    return replace(kept.take(np.flatnonzero(~was_emptied)), counters=kept.counters)
