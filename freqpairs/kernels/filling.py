"""Pad short lists with the first items of a queue that are allowed in them and are not yet listed."""

import numpy as np

from freqpairs.kernels.jit import Array, Out, Outs, kernel


def run_ends(values: Array) -> Array:
    """Return, for each position, the next position that has another value.

    >>> run_ends(np.array([5, 5, 7])).tolist()
    [2, 2, 3]
    """
    ends = np.append(np.flatnonzero(values[1:] != values[:-1]) + 1, len(values))
    return np.repeat(ends, np.diff(ends, prepend=0)).astype(np.uint32)


def fill_lists(
    lists: tuple[Array, Array, Array],
    queues: tuple[Array, Array, Array],
    different: tuple[Array, Array],
    room: Array,
) -> tuple[Array, Array, Array]:
    """Fill each list up to its `room`, and return the sizes, the partners and their origins.

    A partner's origin is its position in the given lists, or -1 if it was added.

    `lists` holds items, offsets and partners. `queues` holds the queue of candidates, and for each item
    where its part of the queue starts and stops. `different` holds two matrices, with a row for each column in which
    partners must differ: the value of each item, and the `run_ends` of the values in the queue.
    """
    _, queue_starts, _ = queues
    values, ends = different
    capacity = int(room.sum())
    sizes = np.empty(len(room), np.int64)
    partners = np.empty(capacity, np.uint32)
    origins = np.full(capacity, -1)
    is_listed = np.zeros(len(queue_starts), bool)
    flattened = values.ravel(), ends.ravel()
    size = _fill_lists(lists, queues, flattened, len(values), room, is_listed, (sizes, partners, origins))
    return sizes, partners[:size], origins[:size]


@kernel
def _fill_lists(
    lists: tuple[Array, ...],
    queues: tuple[Array, ...],
    different: tuple[Array, ...],
    column_count: int,
    room: Array,
    is_listed: Out,
    filled: Outs,
) -> int:
    items, offsets, partners = lists
    queue, starts, stops = queues
    values, ends = different
    sizes, all_partners, origins = filled
    size = 0
    for list_index in range(len(items)):
        item, list_start = items[list_index], size
        for entry in range(offsets[list_index], offsets[list_index + 1]):
            all_partners[size], origins[size] = partners[entry], entry
            is_listed[partners[entry]] = True
            size += 1
        position = starts[item]
        while position < stops[item] and size - list_start < room[list_index]:
            candidate, next_position = queue[position], position + 1
            is_allowed = candidate != item and not is_listed[candidate]
            for column in range(column_count):
                if values[column * len(starts) + candidate] == values[column * len(starts) + item]:
                    is_allowed = False
                    # Skip the whole run with this value, as most of a shop's items may share it.
                    next_position = max(next_position, ends[column * len(queue) + position])
            if is_allowed:
                all_partners[size] = candidate
                size += 1
            position = next_position
        for entry in range(offsets[list_index], offsets[list_index + 1]):
            is_listed[partners[entry]] = False
        sizes[list_index] = size - list_start
    return size
