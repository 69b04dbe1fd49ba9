"""Windows: the form in which stage 2 holds, ships and counts baskets whose pairs depend on times or roles.

The events that can be consequents lie in one array of ranks, in order of time. An event that can be an antecedent
has a window, which is the run of them that it pairs with. An item's windows are merged where they touch, so no
event is scanned twice for a row. Memory grows with the events, however much the windows overlap.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from freqpairs.kernels.baskets import sort_by_group
from freqpairs.kernels.instructions import copy_run, prefetch
from freqpairs.kernels.jit import ONE, Array, Out, Outs, index_type, inlined, kernel, u64

# An event's roles are bits. In the pair a -> b, a is the antecedent and b is the consequent.
ANTECEDENT = 1
CONSEQUENT = 2
EITHER = ANTECEDENT | CONSEQUENT
ROLE_BITS = 2
# As an unsigned number, this reach is the longest possible.
NO_LIMIT = -1
# A span describes a window in one word. The high 32 bits are its start and the next 31 its length. The lowest bit is
# set on an item's first window in a basket.
START_SHIFT = u64(32)
LENGTH_MASK = u64((1 << 31) - 1)


class Events(NamedTuple):
    """Baskets that keep their repeated items, with the events of each in order of time."""

    offsets: Array
    codes: Array
    times: Array | None
    roles: Array | None

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self if array is not None)

    def filled(self) -> tuple[Array, ...]:
        """Return all four arrays. Without times all events are at once, and without roles each has both."""
        times = np.zeros(len(self.codes), np.int64) if self.times is None else self.times
        roles = np.full(len(self.codes), EITHER, np.uint8) if self.roles is None else self.roles
        return self.offsets, self.codes, times, roles


class Windows(NamedTuple):
    """Window `i` belongs to the item of rank `rows[i]`, and covers the run of `partners` that `spans[i]` describes.

    The windows are in the order of their starts.
    """

    partners: Array
    rows: Array
    spans: Array

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self)

    @staticmethod
    def concatenate(parts: Sequence["Windows"]) -> "Windows":
        joined = Windows(
            partners=np.concatenate([part.partners for part in parts]),
            rows=np.concatenate([part.rows for part in parts]),
            spans=np.concatenate([part.spans for part in parts]),
        )
        # Each part's windows now start later, by the number of partners in the parts before it.
        windows_before = partners_before = 0
        for part in parts:
            joined.spans[windows_before : windows_before + len(part.rows)] += u64(partners_before) << START_SHIFT
            windows_before += len(part.rows)
            partners_before += len(part.partners)
        return joined

    def routed(self, owner_of_rank: Array, owners: int) -> Iterator[tuple[int, "Windows"]]:
        """Yield each owner and its windows, with only the partners that those cover.

        `owner_of_rank` is `owners` for a rank that nobody owns.
        """
        order, bounds = sort_by_group(owner_of_rank.astype(np.uint32).take(self.rows), owners + 1)
        partners = np.empty_like(self.partners)
        for owner in np.flatnonzero(np.diff(bounds[:-1])).tolist():
            chosen = order[bounds[owner] : bounds[owner + 1]]
            spans = self.spans.take(chosen)
            size = _copy_covered(self.partners, spans, partners)
            yield owner, Windows(partners[:size].copy(), self.rows.take(chosen), spans)


def rank_windows(
    events: Events, rank_of_code: Array, roles_of_rank: Array, within: int | None, *, ordered: bool
) -> tuple[Windows, int]:
    """Find the windows of the frequent items. Also returns an upper bound on the partners of one event.

    `roles_of_rank` has the roles that each item may take. `rank_of_code` is `len(roles_of_rank)` for an infrequent
    item.

    >>> events = Events(np.int32([0, 3]), np.uint16([0, 1, 2]), np.int64([0, 5, 11]), None)
    >>> windows, _ = rank_windows(events, np.arange(3), np.full(3, EITHER), 5, ordered=True)
    >>> windows.rows.tolist(), windows.partners[windows.spans >> START_SHIFT].tolist()
    ([0], [1])
    """
    size = len(events.codes)
    rank_type = index_type(len(roles_of_rank))
    # A code's rank and roles share one word, as each look-up is likely to miss the processor's cache.
    roles_of_code = np.append(roles_of_rank, 0).astype(np.uint32).take(rank_of_code)
    rank_and_roles = rank_of_code.astype(np.uint32) << ROLE_BITS | roles_of_code
    output = Windows(np.empty(size + 1, rank_type), np.empty(size, rank_type), np.empty(size, u64))
    longest = int(np.diff(events.offsets).max(initial=0))
    partner_times = np.empty(longest + 1, np.int64)
    last_window = np.full(len(rank_and_roles), -1, np.int32)
    last_place = np.empty(len(rank_and_roles), np.int32)
    scratch = partner_times, last_window, last_place
    reach = NO_LIMIT if within is None else within
    partners, windows, widest = _find_windows(events.filled(), rank_and_roles, reach, ordered, scratch, output)
    trimmed = Windows(output.partners[:partners].copy(), output.rows[:windows].copy(), output.spans[:windows].copy())
    return trimmed, widest


def count_companions(events: Events, sizes: Array, within: int) -> int:
    """Estimate, for planning, how many ordered pairs of items are at most `within` apart.

    `sizes` has the number of items in each basket.
    """
    offsets, _, times, _ = events.filled()
    return _count_companions(offsets, times, sizes, within)


@inlined
def is_beyond(early: int, late: int, reach: int) -> bool:
    """Return whether `late` is more than `reach` after `early`. The difference is unsigned, so it cannot overflow."""
    return bool((late > early) & (u64(late) - u64(early) > u64(reach)))


@inlined
def span_stop(span: np.uint64) -> np.uint64:
    """Return the position after a window's last partner."""
    return (span >> START_SHIFT) + (span >> ONE & LENGTH_MASK)


@kernel
def _find_windows(
    events: tuple[Array, ...], rank_and_roles: Array, reach: int, ordered: bool, scratch: Outs, output: Outs
) -> tuple[int, int, int]:
    """Returns the number of partners and of windows written, and the bound on the partners of one event."""
    offsets, codes, times, roles = events
    partner_times, last_window, last_place = scratch
    partners, rows, spans = output
    size = windows = widest = 0
    for basket in range(len(offsets) - 1):
        first, stop = u64(offsets[basket]), u64(offsets[basket + 1])
        if reach < 0:
            # With no limit on time, an item's last event pairs with all that its earlier events do, so only it is kept.
            for event in range(first, stop):
                if roles[event] & CONSEQUENT:
                    last_place[codes[event]] = event
        # First list the basket's consequents.
        consequents = 0
        for event in range(first, stop):
            ahead = codes[min(event + u64(24), u64(len(codes)) - ONE)]
            prefetch(rank_and_roles, ahead)
            prefetch(last_window, ahead)
            word = rank_and_roles[codes[event]]
            partners[u64(size + consequents)], partner_times[u64(consequents)] = word >> ROLE_BITS, times[event]
            if word & roles[event] & CONSEQUENT and (reach >= 0 or last_place[codes[event]] == event):
                consequents += 1

        # Then slide a window, from `low` up to `high`, over them for each antecedent.
        low = high = antecedents = width = 0
        first_window = windows
        for event in range(first, stop):
            code, time = codes[event], times[event]
            if not rank_and_roles[code] & roles[event] & ANTECEDENT:
                continue
            while low < consequents and (
                partner_times[u64(low)] <= time if ordered else is_beyond(partner_times[u64(low)], time, reach)
            ):
                low += 1
            while high < consequents and not is_beyond(time, partner_times[u64(high)], reach):
                high += 1
            if high == low or (high == low + 1 and partners[u64(size + low)] == rank_and_roles[code] >> ROLE_BITS):
                continue  # The window is empty, or holds only the item itself.
            width = max(width, high - low)
            earlier_window = last_window[code]
            if earlier_window >= first_window:
                # The item already has a window in this basket, which is extended if the new one touches it.
                earlier_stop = np.int64(span_stop(spans[u64(earlier_window)]))
                if size + low <= earlier_stop:
                    spans[u64(earlier_window)] += u64(size + high - earlier_stop) << ONE
                    continue
            is_first = earlier_window < first_window
            rows[u64(windows)], last_window[code] = rank_and_roles[code] >> ROLE_BITS, windows
            spans[u64(windows)] = u64(size + low) << START_SHIFT | u64(high - low) << ONE | u64(is_first)
            windows += 1
            antecedents += is_first
        widest = max(widest, min(width, antecedents))
        if antecedents:
            size += consequents
    return size, windows, widest


@kernel
def _copy_covered(partners: Array, spans: Out, copied: Out) -> int:
    """Copy each partner that any span covers, once, and point the spans at the copy. Returns its length."""
    size = copied_up_to = u64(0)
    for window in range(len(spans)):
        start = spans[window] >> START_SHIFT
        stop = span_stop(spans[window])
        copied_up_to = max(copied_up_to, start)
        spans[window] -= (copied_up_to - size) << START_SHIFT
        length = max(stop, copied_up_to) - copied_up_to
        copy_run(copied, size, partners, copied_up_to, length)
        size += length
        copied_up_to += length
    return int(size)


@kernel
def _count_companions(offsets: Array, times: Array, sizes: Array, reach: int) -> int:
    total = 0
    for basket in range(len(offsets) - 1):
        earliest = u64(offsets[basket])
        pairs_in_reach = u64(0)
        size = sizes[basket]
        for event in range(earliest, u64(offsets[basket + 1])):
            while is_beyond(times[earliest], times[event], reach):
                earliest += ONE
            pairs_in_reach += event - earliest
        total += int(min(2 * np.int64(pairs_in_reach), size * (size - 1)))
    return total
