"""Score lists on baskets: each item is the seed in turn, and its targets are the items that it makes a pair with."""

import math
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.jit import Array, Out, Outs, inlined, kernel
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT, NO_LIMIT, Events, is_beyond

# Shares are added in fixed point, so that the sum does not depend on their order. A share takes two words, a high
# and a low one, each with this many bits of the fraction.
BITS = 30
UNIT = float(1 << BITS)
# For each ranking, a basket adds its hit rate, its recall, and then for each baseline the square of the difference
# between the two hit rates.
HIT_RATE, RECALL, FIRST_SQUARE = range(3)
# A 95% interval reaches so many standard errors to each side.
STANDARD_ERRORS = 1.96


class Score(NamedTuple):
    """The means over some baskets, which are None if there are too few."""

    hit_rate: float | None
    recall: float | None
    margin: float | None  # half the 95% interval of the difference in hit rate from the better baseline


class Scorer:
    """Adds up scores by segment.

    `lists` holds offsets and partners: every item's list, for each ranking in turn. The baselines come last.
    """

    def __init__(
        self, lists: tuple[Array, Array], baselines: int, is_seed: Array, segment_of: Array, segments: int
    ) -> None:
        list_offsets, _ = lists
        item_count = len(is_seed)
        self._rankings = (len(list_offsets) - 1) // item_count
        self._lists = lists
        self._baselines = baselines
        self._items = is_seed, segment_of
        # A row has the two words of each share of each ranking, and then the number of baskets.
        self.totals = np.zeros((segments, 2 * self._rankings * (FIRST_SQUARE + baselines) + 1), np.int64)
        self._in_window = np.zeros(item_count, np.int64)
        # The targets beyond a seed's first window have the latest stamp, so nothing is cleared between seeds.
        self._stamps = np.zeros(item_count, np.int64)
        self._stamp = 0
        self._firsts = np.full(item_count, -1, np.int64)

    def add(self, baskets: Events, within: int | None, *, ordered: bool) -> None:
        """Score some baskets, whose codes must be ranks."""
        events = baskets.filled()
        windows = tuple(np.zeros(len(baskets.codes), np.int64) for _ in range(4))
        _find_windows(events, NO_LIMIT if within is None else within, ordered, self._firsts, windows)
        scratch = (
            self._in_window,
            self._stamps,
            np.zeros(self._rankings, np.int64),
            np.zeros(2 * self._rankings, np.int64),
        )
        self._stamp = _score(
            events, windows, self._items, self._lists, self._baselines, self._stamp, scratch, self.totals.ravel()
        )


def mean_scores(totals: Array, baselines: int) -> list[Score]:
    """Turn a row of totals into the score of each ranking."""
    *words, baskets = totals.tolist()
    width = FIRST_SQUARE + baselines
    if not baskets:
        return [Score(None, None, None)] * (len(words) // 2 // width)
    means = [((high << BITS) + low) / (baskets << 2 * BITS) for high, low in zip(words[::2], words[1::2], strict=True)]
    rankings = [means[start : start + width] for start in range(0, len(means), width)]
    baseline_rates = [shares[HIT_RATE] for shares in rankings[-baselines:]]
    better = baseline_rates.index(max(baseline_rates))

    def margin(shares: list[float]) -> float | None:
        if baskets < 2:
            return None
        variance = shares[FIRST_SQUARE + better] - (shares[HIT_RATE] - baseline_rates[better]) ** 2
        return STANDARD_ERRORS * math.sqrt(max(0, variance) / (baskets - 1))

    return [Score(shares[HIT_RATE], shares[RECALL], margin(shares)) for shares in rankings]


@kernel
def _find_windows(events: tuple[Array, ...], within: int, ordered: bool, firsts: Out, windows: Outs) -> None:
    """Find each event's window, which is the run of events that it may pair with.

    Each antecedent is also linked to the next event of its basket in which its item is an antecedent, or to -1, and
    the first event of each such chain is marked.
    """
    offsets, items, times, roles = events
    starts, stops, next_events, is_first = windows
    for basket in range(len(offsets) - 1):
        first, end = int(offsets[basket]), int(offsets[basket + 1])
        start = stop = first
        for event in range(first, end):
            while ordered and start < end and times[start] <= times[event]:
                start += 1
            while start < end and is_beyond(times[start], times[event], within):
                start += 1
            while stop < end and not is_beyond(times[event], times[stop], within):
                stop += 1
            starts[event], stops[event] = start, stop
        for event in range(end - 1, first - 1, -1):
            if roles[event] & ANTECEDENT:
                next_events[event] = firsts[items[event]]
                firsts[items[event]] = event
        for event in range(first, end):
            if firsts[items[event]] == event:
                is_first[event] = 1
                firsts[items[event]] = -1


@inlined
def _count_into_window(events: tuple[Array, ...], start: int, stop: int, step: int, in_window: Array) -> int:
    """Add a run of events to the window, or with a `step` of -1 take it out. Returns the change in distinct items."""
    _, items, _, roles = events
    change = 0
    for event in range(start, stop):
        if roles[event] & CONSEQUENT:
            before = in_window[items[event]]
            in_window[items[event]] = before + step
            if before == 0 or before + step == 0:
                change += step
    return change


@inlined
def _stamp_later_targets(
    event: int, events: tuple[Array, ...], windows: tuple[Array, ...], in_window: Array, stamps: Array, stamp: int
) -> int:
    """Stamp the targets that only the later windows of a seed hold, and return how many there are."""
    _, items, _, roles = events
    starts, stops, next_events, _ = windows
    seed, targets, scanned_to = items[event], 0, stops[event]
    event = next_events[event]
    while event >= 0:
        for other in range(max(scanned_to, starts[event]), stops[event]):
            item = items[other]
            if roles[other] & CONSEQUENT and item != seed and not in_window[item] and stamps[item] != stamp:
                stamps[item] = stamp
                targets += 1
        scanned_to = stops[event]
        event = next_events[event]
    return targets


@inlined
def _add_share(words: Array, place: int, share: float) -> None:
    """Add a fraction to the two words of the share with the number `place`."""
    high = int(share * UNIT)
    words[2 * place] += high
    words[2 * place + 1] += int((share * UNIT - high) * UNIT)


@inlined
def _add_basket(totals: Array, seeds: int, hits: Array, recalls: Array, baselines: int) -> None:
    """Add a basket's means over its seeds to its segment's totals, and clear its sums."""
    rankings, width = len(hits), FIRST_SQUARE + baselines
    for ranking in range(rankings):
        recall = (recalls[2 * ranking] + recalls[2 * ranking + 1] / UNIT) / UNIT
        _add_share(totals, ranking * width + HIT_RATE, hits[ranking] / seeds)
        _add_share(totals, ranking * width + RECALL, recall / seeds)
        for baseline in range(baselines):
            difference = (hits[ranking] - hits[rankings - baselines + baseline]) / seeds
            _add_share(totals, ranking * width + FIRST_SQUARE + baseline, difference * difference)
    for ranking in range(rankings):
        hits[ranking] = recalls[2 * ranking] = recalls[2 * ranking + 1] = 0
    totals[len(totals) - 1] += 1


@kernel
def _score(
    events: tuple[Array, ...],
    windows: tuple[Array, ...],
    of_items: tuple[Array, ...],
    lists: tuple[Array, ...],
    baselines: int,
    stamp: int,
    scratch: Outs,
    totals: Out,
) -> int:
    """Add each basket's scores to the totals of its segment. Returns the last stamp used.

    The seeds' first windows only move forward, so one count of the items in the window slides along with them, and
    a long basket takes no longer than many short ones.
    """
    offsets, items, _, _ = events
    starts, stops, _, is_first = windows
    is_seed, segment_of = of_items
    list_offsets, partners = lists
    in_window, stamps, hits, recalls = scratch
    row_length = 2 * len(hits) * (FIRST_SQUARE + baselines) + 1
    for basket in range(len(offsets) - 1):
        first, end = int(offsets[basket]), int(offsets[basket + 1])
        start, stop, distinct, seeds = first, first, 0, 0
        for event in range(first, end):
            seed = int(items[event])
            if not (is_first[event] and is_seed[seed]):
                continue
            distinct += _count_into_window(events, stop, stops[event], 1, in_window)
            distinct += _count_into_window(events, start, starts[event], -1, in_window)
            start, stop = starts[event], stops[event]
            stamp += 1
            targets = distinct - int(in_window[seed] > 0)
            targets += _stamp_later_targets(event, events, windows, in_window, stamps, stamp)
            if not targets:
                continue
            seeds += 1
            for ranking in range(len(hits)):
                list_index = ranking * len(is_seed) + seed
                listed_targets = 0
                for entry in range(list_offsets[list_index], list_offsets[list_index + 1]):
                    listed_targets += (in_window[partners[entry]] > 0) | (stamps[partners[entry]] == stamp)
                if listed_targets:
                    hits[ranking] += 1
                    _add_share(recalls, ranking, listed_targets / targets)
        _count_into_window(events, start, stop, -1, in_window)
        if seeds:
            row = int(segment_of[items[first]]) * row_length
            _add_basket(totals[row : row + row_length], seeds, hits, recalls, baselines)
    return stamp
