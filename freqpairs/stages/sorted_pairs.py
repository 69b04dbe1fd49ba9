"""Sort any number of pairs by keys that are numbers, in ranges that each fit a task."""

from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from freqpairs.backends.base import Data
from freqpairs.kernels.jit import Array
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.sorting import order_by

# This is what a pair takes while it is sorted, with its keys and its copies.
SORTED_PAIR_BYTES = 64
SAMPLES_FOR_A_RANGE = 100


def sorted_pairs(
    pairs: Data[Pairs], count: int, keys: Callable[[Pairs], Sequence[Array]], task_bytes: int
) -> Iterator[Pairs]:
    """Bring the pairs to the driver, a range at a time. Pairs with equal keys keep their order within a batch."""

    def in_order(batches: Iterable[Pairs]) -> Pairs:
        joined = Pairs.concatenate([Pairs.none(), *batches])
        return joined[order_by(keys(joined))]

    ranges = min(-(-count * SORTED_PAIR_BYTES // task_bytes), 1 + count // SAMPLES_FOR_A_RANGE)
    if ranges <= 1:
        yield in_order(pairs.collect())
        return
    step = max(1, count // ranges // SAMPLES_FOR_A_RANGE)
    sample = in_order(pairs.map(lambda batch: batch[np.arange(0, len(batch), step)]).collect())
    # The pairs at which the second and each later range begin are taken from a sorted sample.
    firsts = sample[np.arange(1, ranges) * len(sample) // ranges]

    def deal(batch: Pairs) -> Iterator[tuple[int, Pairs]]:
        # Sorted together with the batch, the `firsts` stand at the cuts. They get the negative positions.
        order = order_by(keys(Pairs.concatenate([firsts, batch]))) - len(firsts)
        for number, share in enumerate(np.split(order, np.flatnonzero(order < 0))):
            yield number, batch[share[share >= 0]]

    by_range = pairs.flat_map(deal).shuffle(ranges).map_partitions(lambda batches: [in_order(batches)]).cache()
    try:
        by_range.map(len).collect()  # This sorts all ranges side by side.
        for number in range(ranges):
            yield from by_range.collect(number)
    finally:
        by_range.uncache()
