"""Recommend for a cart: add up the lists of its items, and pick the best partners that it does not hold yet."""

import numpy as np

from freqpairs.kernels.jit import Array, Out, Outs, kernel
from freqpairs.kernels.selection import pick_best

# A partner that only pads a short list scores this times its rank. Such scores are never added, and lose to any other.
FILLER = -1e290
# An item's slot is its position among a cart's candidates, or else one of these.
NO_SLOT = -1
IN_CART = -2


def best_for_carts(
    carts: tuple[Array, Array, Array], lists: tuple[Array, Array, Array], item_count: int, room: Array
) -> tuple[Array, Array, Array]:
    """Return how many items each cart gets, at most its `room`, and then those items and their scores, best first.

    `carts` holds offsets, items, and the number of each item's list. `lists` holds offsets, partners and scores.
    """
    capacity = int(room.sum())
    sizes = np.empty(len(room), np.int64)
    items = np.empty(capacity, np.uint32)
    scores = np.empty(capacity)
    candidates = np.empty(item_count, np.uint32), np.empty(item_count), np.empty(item_count)
    slots = np.full(item_count, NO_SLOT, np.int32)
    heap = np.empty(room.max(initial=0), np.int64)
    size = _best_for_carts(carts, lists, room, slots, candidates, heap, (sizes, items, scores))
    return sizes, items[:size], scores[:size]


@kernel
def _best_for_carts(
    carts: tuple[Array, ...], lists: tuple[Array, ...], room: Array, slots: Out, candidates: Outs, heap: Out, best: Outs
) -> int:
    """Returns the number of items written. Every slot is `NO_SLOT` again after each cart."""
    offsets, cart_items, list_of = carts
    list_offsets, partners, scores = lists
    items, sums, rounding_errors = candidates
    sizes, best_items, best_scores = best
    size = 0
    for cart in range(len(room)):
        for position in range(offsets[cart], offsets[cart + 1]):
            slots[cart_items[position]] = IN_CART
        candidate_count = 0
        for position in range(offsets[cart], offsets[cart + 1]):
            for entry in range(list_offsets[list_of[position]], list_offsets[list_of[position] + 1]):
                partner, score = partners[entry], scores[entry]
                slot = slots[partner]
                if slot == NO_SLOT:
                    slots[partner] = candidate_count
                    items[candidate_count] = partner
                    sums[candidate_count] = score
                    rounding_errors[candidate_count] = 0.0
                    candidate_count += 1
                elif slot >= 0 and min(score, sums[slot]) <= FILLER:
                    sums[slot] = max(score, sums[slot])
                elif slot >= 0:
                    # A compensated sum keeps the rounding error, so the same scores in another order still tie.
                    total = sums[slot] + score
                    added = total - sums[slot]
                    rounding_errors[slot] += (sums[slot] - (total - added)) + (score - added)
                    sums[slot] = total
        for slot in range(candidate_count):
            sums[slot] += rounding_errors[slot]
            slots[items[slot]] = NO_SLOT
        for position in range(offsets[cart], offsets[cart + 1]):
            slots[cart_items[position]] = NO_SLOT
        sizes[cart] = min(candidate_count, room[cart])
        pick_best(0, candidate_count, heap[: sizes[cart]], sums, items)
        for place in range(sizes[cart]):
            best_items[size], best_scores[size] = items[heap[place]], sums[heap[place]]
            size += 1
    return size
