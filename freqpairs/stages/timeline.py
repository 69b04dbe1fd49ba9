"""From rows to whole baskets: regrouped by key, in order of time, cut into sessions, and of the wanted kinds."""

from functools import partial

import numpy as np

from freqpairs.backends.base import Backend
from freqpairs.kernels.timelines import session_offsets, time_order
from freqpairs.stages.regroup import regroup
from freqpairs.stages.rows import Baskets, Rows
from freqpairs.stages.tuning import Tuning


def whole_baskets(backend: Backend, baskets: Baskets, tuning: Tuning) -> Baskets:
    """Each row of the result is a basket, so a row's first time is its earliest. It can be given to an `Engine`."""
    if not baskets.keyed:
        return baskets
    rows = regroup(backend, baskets, tuning).map(partial(in_order_of_time, gap=baskets.timing.gap))
    return baskets._replace(rows=rows, keyed=False)


def in_order_of_time(rows: Rows, gap: int | None) -> Rows:
    """Sort each row's events, cut them into sessions if there is a `gap`, and keep those that can be in a pair."""
    if rows.times is not None:
        order = time_order(rows.offsets, rows.times)
        if order is not None:
            rows = rows.with_entries(lambda column: column.take(order))
    if rows.times is not None and gap is not None:
        offsets, row_of_session = session_offsets(rows.offsets, rows.times, gap)
        rows = rows.with_keys_of(row_of_session, offsets)
        # Events with no item, like those with no role, are dropped only now, because they keep a session alive.
        rows = rows.without_items(np.asarray(rows.items.is_null()), "empty_items")
    if rows.roles is None:
        return rows
    return rows.keep_events(rows.roles != 0, "other_events")
