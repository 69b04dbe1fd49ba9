"""Part whole baskets into two sides, such as those before a moment and those after it."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.jit import Array
from freqpairs.stages.rows import Baskets, Counters, Rows

# For each of some whole baskets, it says whether that is on the second side.
Split = Callable[[Rows], Array]


class TimeSpan(NamedTuple):
    """In nanoseconds from 1970. A basket begins with its first event."""

    first_begin: int
    last_begin: int
    newest_event: int


def time_span(baskets: Baskets) -> TimeSpan | None:
    """Read whole baskets for their times. It is None if there is no event."""
    spans = baskets.rows.flat_map(_span_of).collect()
    if not spans:
        return None
    first_begins, last_begins, newest_events = zip(*spans, strict=True)
    return TimeSpan(min(first_begins), max(last_begins), max(newest_events))


def begins_after(instant: int) -> Split:
    """A basket with no event stays on the first side."""

    def is_later(rows: Rows) -> Array:
        has_events = np.diff(rows.offsets) > 0
        later = np.zeros(len(rows), bool)
        if rows.times is not None:
            later[has_events] = rows.times[rows.offsets[:-1][has_events]] > instant
        return later

    return is_later


def sides(baskets: Baskets, split: Split) -> tuple[Baskets, Baskets]:
    """The two sides as inputs of their own. What reading left out is counted with the first."""
    first = baskets._replace(rows=baskets.rows.map(partial(_side, split, is_second=False)))
    second = baskets._replace(rows=baskets.rows.map(partial(_side, split, is_second=True)))
    return first, second


def marked(baskets: Baskets, split: Split) -> Baskets:
    """Keep both sides in one input, and mark the whole baskets of the second. The stages then count each side."""
    return baskets._replace(rows=baskets.rows.map(lambda rows: replace(rows, marks=split(rows))))


def _span_of(rows: Rows) -> list[TimeSpan]:
    if rows.times is None or not len(rows.times):
        return []
    begins = rows.times[rows.offsets[:-1][np.diff(rows.offsets) > 0]]
    return [TimeSpan(int(begins.min()), int(begins.max()), int(rows.times.max()))]


def _side(split: Split, rows: Rows, *, is_second: bool) -> Rows:
    chosen = np.flatnonzero(split(rows) == is_second)
    side = rows if len(chosen) == len(rows) else rows.take(chosen)
    return replace(side, counters=Counters() if is_second else rows.counters)
