"""Score lists on baskets: each item is the seed in turn, and its targets are the items that it makes a pair with."""

import numpy as np

from freqpairs.kernels.jit import Array, Out, Outs, inlined, kernel
from freqpairs.kernels.windows import ANTECEDENT, CONSEQUENT, NO_LIMIT, Events, is_beyond

# Shares are added in fixed point, so that the sum does not depend on their order. A share takes two words, a high
# and a low one, each with this many bits of the fraction.
BITS = 30
UNIT = float(1 << BITS)
# A ranking has two shares: its hit rate, and then its recall.
WORDS_PER_RANKING = 4


class Scorer:
    """Adds up scores by segment. `lists` holds offsets and partners: every item's list, for each ranking in turn."""

    def __init__(self, lists: tuple[Array, Array], is_seed: Array, segment_of: Array, segments: int) -> None:
        list_offsets, _ = lists
        item_count = len(is_seed)
        ranking_count = (len(list_offsets) - 1) // item_count
        self._lists = lists
        self._items = is_seed, segment_of
        self._word_count = WORDS_PER_RANKING * ranking_count
        # A row has the words of each ranking's hit rate and recall, and then the number of baskets.
        self.totals = np.zeros((segments, self._word_count + 1), np.int64)
        # The current targets are the items with the latest stamp, so nothing has to be cleared between seeds.
        self._stamps = np.zeros(item_count, np.int64)
        self._stamp = 0
        self._firsts = np.full(item_count, -1, np.int64)

    def add(self, baskets: Events, within: int | None, *, ordered: bool, has_windows: bool) -> None:
        """Score some baskets, whose codes must be ranks. Without windows, no basket may repeat an item."""
        window_count = len(baskets.codes) if has_windows else 0
        windows = tuple(np.empty(window_count, np.int64) for _ in range(3))
        if has_windows:
            events = baskets.filled()
            _find_windows(events, NO_LIMIT if within is None else within, ordered, self._firsts, windows)
        else:
            events = baskets.offsets, baskets.codes, np.empty(0, np.int64), np.empty(0, np.uint8)
        scratch = self._stamps, np.zeros(self._word_count, np.int64)
        self._stamp = _score(events, windows, self._items, self._lists, self._stamp, scratch, self.totals.ravel())


def mean_shares(totals: Array) -> list[float | None]:
    """Turn a row of totals into the mean hit rate and then the mean recall of each ranking."""
    *words, baskets = totals.tolist()
    sums = ((high << BITS) + low for high, low in zip(words[::2], words[1::2], strict=True))
    return [total / (baskets << 2 * BITS) if baskets else None for total in sums]


@kernel
def _find_windows(events: tuple[Array, ...], within: int, ordered: bool, firsts: Out, windows: Outs) -> None:
    """Find each event's window, which is the run of events that it may pair with.

    Each antecedent is also linked to the next event of its basket in which its item is an antecedent, or to -1.
    """
    offsets, items, times, roles = events
    starts, stops, next_events = windows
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
            firsts[items[event]] = -1


@inlined
def _stamp_targets(event: int, events: tuple[Array, ...], windows: tuple[Array, ...], stamps: Array, stamp: int) -> int:
    """Stamp the targets in all of an item's windows from this event on, and return how many there are.

    The windows are then emptied, so that the item is a seed only once in its basket.
    """
    _, items, _, roles = events
    starts, stops, next_events = windows
    seed, targets, scanned_to = items[event], 0, 0
    while event >= 0 and stops[event]:
        for other in range(max(scanned_to, starts[event]), stops[event]):
            if roles[other] & CONSEQUENT and items[other] != seed and stamps[items[other]] != stamp:
                stamps[items[other]] = stamp
                targets += 1
        scanned_to = stops[event]
        stops[event] = 0
        event = next_events[event]
    return targets


@inlined
def _add_share(words: Array, place: int, share: float) -> None:
    """Add a fraction to the high word at `place` and the low word after it."""
    high = int(share * UNIT)
    words[place] += high
    words[place + 1] += int((share * UNIT - high) * UNIT)


@kernel
def _score(
    events: tuple[Array, ...],
    windows: Outs,
    of_items: tuple[Array, ...],
    lists: tuple[Array, ...],
    stamp: int,
    scratch: Outs,
    totals: Out,
) -> int:
    """Add each basket's mean shares, over its seeds, to the totals of its segment. Returns the last stamp used."""
    offsets, items, _, roles = events
    is_seed, segment_of = of_items
    list_offsets, partners = lists
    stamps, words = scratch
    has_windows = len(roles) != 0
    for basket in range(len(offsets) - 1):
        first, end = int(offsets[basket]), int(offsets[basket + 1])
        seed_count = 0
        if not has_windows:
            stamp += 1
            for event in range(first, end):
                stamps[items[event]] = stamp
        for event in range(first, end):
            seed, target_count = int(items[event]), end - first - 1
            if not is_seed[seed] or (has_windows and not roles[event] & ANTECEDENT):
                continue
            if has_windows:
                stamp += 1
                target_count = _stamp_targets(event, events, windows, stamps, stamp)
            seed_count += target_count > 0
            for ranking in range(len(words) // WORDS_PER_RANKING):
                list_index = ranking * len(is_seed) + seed
                hits = 0
                for entry in range(list_offsets[list_index], list_offsets[list_index + 1]):
                    hits += stamps[partners[entry]] == stamp
                if hits:
                    _add_share(words, WORDS_PER_RANKING * ranking, 1.0)
                    _add_share(words, WORDS_PER_RANKING * ranking + 2, hits / target_count)
        if seed_count:
            row = int(segment_of[items[first]]) * (len(words) + 1)
            for place in range(0, len(words), 2):
                sum_of_shares = (words[place] + words[place + 1] / UNIT) / UNIT
                _add_share(totals, row + place, sum_of_shares / seed_count)
                words[place] = words[place + 1] = 0
            totals[row + len(words)] += 1
    return stamp
