"""Sorting that is done on plain numbers, which is many times faster than on Arrow's values."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from freqpairs.arrays import take
from freqpairs.kernels.encoding import spans_of
from freqpairs.kernels.jit import Array
from freqpairs.kernels.texts import leading_words


def order_by(keys: Sequence[Array]) -> Array:
    """Return the stable order by several keys, the most significant first. Keys are packed into few words.

    >>> order_by([np.array([1, 0, 1]), np.array([-5, 9, -7])]).tolist()
    [1, 2, 0]
    """
    size = len(keys[0])
    if not size:
        return np.zeros(0, np.int64)
    # Each element's position is the least significant key, which makes any sort stable.
    position_bits = size.bit_length()
    words = [np.arange(size, dtype=np.uint64)]
    used_bits = position_bits
    for key in reversed(keys):
        offsets = (key.astype(np.int64, copy=False) - int(key.min())).view(np.uint64)
        width = int(offsets.max()).bit_length()
        if used_bits + width > 64:
            words.append(offsets)
            used_bits = width
        elif width:
            words[-1] |= offsets << np.uint64(used_bits)
            used_bits += width
    if len(words) > 1:
        return np.lexsort(words)
    words[0].sort()
    order: Array = (words[0] & np.uint64((1 << position_bits) - 1)).view(np.int64)
    return order


def distinct(numbers: Array) -> Array:
    """Return each number once, in order. `np.unique` hashes them, which takes twenty times as long as sorting.

    >>> distinct(np.array([7, 3, 7])).tolist()
    [3, 7]
    """
    ordered = np.sort(numbers)
    is_first = np.ones(len(ordered), bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    return ordered.compress(is_first)


def places(values: pa.Array) -> Array:
    """Return where each value stands in sorted order.

    >>> places(pa.array(["the same start, b", "the", "the same start, a"])).tolist()
    [2, 0, 1]
    """
    if values.type == pa.string():
        words = leading_words(spans_of(values))
        order = np.argsort(words)
        words = words[order]
        same = np.append(words[1:] == words[:-1], False)[: len(words)]
        # Texts that share their first eight bytes are sorted again, in full, within the places that they hold.
        tied = np.flatnonzero(same | np.roll(same, 1))
        order[tied] = order[tied][pc.sort_indices(take(values, order[tied])).to_numpy()]
    else:
        order = pc.sort_indices(values).to_numpy()
    result = np.empty(len(values), np.int64)
    result[order] = np.arange(len(values))
    return result


def places_in_runs(groups: Array) -> Array:
    """Number the elements of each run of equal values, from 0.

    >>> places_in_runs(np.array([7, 7, 7, 3, 3])).tolist()
    [0, 1, 2, 0, 1]
    """
    positions = np.arange(len(groups))
    starts: Array = positions.copy()
    starts[1:] *= groups[1:] != groups[:-1]
    return positions - np.maximum.accumulate(starts)
