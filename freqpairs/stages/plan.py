"""Choose how stage 2 shuffles, from what stage 1 found.

A row of the pair matrix can be *merged* (every task counts its own baskets and ships partial counts) or *routed*
(its owner is sent the baskets, and counts once). Merging a row costs its distinct partners in every task.
Routing costs a copy of a basket for each owner of one of its items. The commonest items have few partners before
them and many baskets, so the head is merged and the tail is routed. The plan says where the head ends.

A task that has more baskets than it can hold counts them a chunk at a time. If a table of all the head's pairs fits
beside a chunk, the chunks' counts can be added up there, and shipped once.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from freqpairs.backends.base import Cluster
from freqpairs.kernels.jit import Array, index_type, offsets_of
from freqpairs.kernels.pair_rows import SPAN_BYTES
from freqpairs.kernels.pairs import Matrix
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.tuning import MERGE_COUNTS, ROUTE_BASKETS, Tuning

# Nanoseconds of one core, from profiles of the benchmarks. Only their ratios matter.
INDEX_ITEM = 3.0
SCAN_CELL = 0.1
PARTIAL_COUNT = 22.0
ADD_BYTE_TO_TABLE = 0.75

PARTIAL_COUNT_BYTES = 6
SUM_BYTES = 8
# Beside a table, a chunk takes one of so many parts of a task's memory, and the table may take the others.
TABLE_CHUNKS_IN_A_TASK = 4
# An index has a position for each occurrence of a row's item. Where sums are taken, that includes the basket's tag.
POSITION_BYTES = 4
TAGGED_POSITION_BYTES = 8
# Rows are put in classes by the number of bits in their ranks, which have at most 32.
CLASSES = 33


class Plan(NamedTuple):
    name: str
    head: int  # how many of each segment's first ranks are merged
    owners: int  # the tasks after the shuffle; rank r belongs to owner r % owners
    shuffle_bytes: float = 0  # expected, before compression
    largest_task_bytes: float = 0
    nanoseconds: float = 0  # expected, besides the counting itself, which all plans share
    uses_table: bool = False  # whether each task adds up the counts of its chunks before it ships them


class Workload:
    """Expected sizes, as if items fell into baskets independently."""

    def __init__(self, items: FrequentItems, matrix: Matrix, lengths: Counter[int], value_bytes: int = 0) -> None:
        self.lengths = np.array(list(lengths.keys()), float)
        self.baskets = np.array(list(lengths.values()), float)  # how many have each of the lengths
        self.occurrences = self.lengths @ self.baskets
        self.rank_bytes = np.dtype(index_type(len(items))).itemsize
        # A window travels with its rank and its span, besides the items in it.
        self.visit_bytes = self.rank_bytes + SPAN_BYTES if items.timing.has_windows else 0
        if any(name.is_of_values for name in matrix.sums):
            self.rank_bytes += value_bytes  # Each rank travels with its value.
        self.position_bytes = TAGGED_POSITION_BYTES if matrix.sums else POSITION_BYTES
        self.partial_count_bytes = PARTIAL_COUNT_BYTES + SUM_BYTES * len(matrix.sums)
        self.cell_bytes = np.dtype(matrix.count_type).itemsize + SUM_BYTES * len(matrix.sums)
        self.frequent_occurrences = float(items.counts.sum())
        places = np.arange(len(items)) - matrix.first
        self.widths = (matrix.stop - matrix.first) * items.is_row
        counts = items.counts * (self.widths > 0)

        companions = (self.lengths * (self.lengths - 1)) @ self.baskets / self.occurrences
        in_segment = self.occurrences * items.baskets[items.segment_of] / items.baskets.sum()
        running = offsets_of(items.counts)
        partners = companions * np.minimum(1, (running[matrix.stop] - running[matrix.first]) / in_segment)
        self.work: Array = counts * np.minimum(self.widths, partners)  # pair occurrences, by row

        # A head is a power of two, so the rows are summed up in classes by the bits of their places.
        self.rows = len(items)
        self.longest = int(places.max(initial=0)) + 1  # the rows of the largest segment
        self._classes = np.frexp(places)[1]
        self.class_counts = self._by_class(counts)
        self.class_work = self._by_class(self.work)
        self.class_widths = self._by_class(self.widths)
        self.class_heaviest = np.zeros(CLASSES)
        np.maximum.at(self.class_heaviest, self._classes, self.work)

    def class_partial_counts(self, chunks: float) -> Array:
        """How many partial counts each class would ship if it were merged from this many chunks of baskets."""
        cells = chunks * np.maximum(1, self.widths)
        return self._by_class(-cells * np.expm1(-self.work / cells))

    def _by_class(self, values: Array) -> Array:
        return np.bincount(self._classes, values, CLASSES)

    def routed_items(self, routed_occurrences: float, routed_work: float, owners: int) -> float:
        """How many items the copies of baskets would hold, if rows with this much work were routed."""
        copies = -owners * np.expm1(-self.lengths * routed_occurrences / self.occurrences / owners)
        copy_lengths = self.lengths * self.frequent_occurrences / self.occurrences + 1
        return min(routed_work + 2 * routed_occurrences, float(self.baskets @ (copies * copy_lengths)))


class _Merging(NamedTuple):
    """One way to count the merged rows, with the partial counts that it would make in each class."""

    chunks: int
    shipped: Array
    added_to_table: Array | None = None


def choose_plan(workload: Workload, map_tasks: int, cluster: Cluster, tuning: Tuning) -> Plan:
    """Estimate the time of each possible head, and return the plan that should be quickest."""
    everything = workload.longest
    heads = [0, *(1 << power for power in range(5, 24) if 1 << power < everything), everything]
    if tuning.plan == MERGE_COUNTS or tuning.bitmap:
        heads = heads[-1:]
    elif tuning.plan == ROUTE_BASKETS:
        heads = heads[:-1]
    chunk_bytes = workload.frequent_occurrences * (workload.rank_bytes + workload.visit_bytes + workload.position_bytes)
    chunk_bytes /= map_tasks
    chunks = map_tasks * max(1, math.ceil(chunk_bytes / tuning.task_bytes))
    by_chunk = _Merging(chunks, workload.class_partial_counts(chunks))
    choices = [(head, by_chunk) for head in heads]
    if chunks > map_tasks:
        chunks = map_tasks * math.ceil(chunk_bytes * TABLE_CHUNKS_IN_A_TASK / tuning.task_bytes)
        in_table = _Merging(chunks, workload.class_partial_counts(map_tasks), workload.class_partial_counts(chunks))
        most_cells = tuning.task_bytes * (1 - 1 / TABLE_CHUNKS_IN_A_TASK) / workload.cell_bytes
        choices += [(head, in_table) for head in heads if workload.class_widths[_classes_of(head)].sum() <= most_cells]
    plans = (_plan_for(head, workload, merging, map_tasks, cluster, tuning) for head, merging in choices)
    best = min(plans, key=lambda plan: plan.nanoseconds)
    return best._replace(name=MERGE_COUNTS if best.head == everything else ROUTE_BASKETS)


def _classes_of(head: int) -> Array:
    """Return a mask of the classes whose rows are in the head."""
    classes = (head - 1).bit_length() + 1 if head else 0
    return np.arange(CLASSES) < classes


def _plan_for(
    head: int, workload: Workload, merging: _Merging, map_tasks: int, cluster: Cluster, tuning: Tuning
) -> Plan:
    merged = _classes_of(head)
    slots = cluster.slots
    partials = float(merging.shipped[merged].sum())
    occurrences = float(workload.class_counts[~merged].sum())
    work = float(workload.class_work[~merged].sum())

    # Routing copies more with every owner, so take the fewest whose shares fit in a task.
    owners = tuning.partitions or slots
    while True:
        routed = workload.routed_items(occurrences, work, owners)
        routed += occurrences * workload.visit_bytes / workload.rank_bytes
        shuffle_bytes = routed * workload.rank_bytes + partials * workload.partial_count_bytes
        fits = shuffle_bytes + occurrences * workload.position_bytes <= owners * tuning.task_bytes
        if fits or tuning.partitions or owners >= min(workload.rows, 64 * max(slots, map_tasks)):
            break
        owners += slots * max(1, owners // slots // 4)

    per_routed_item = workload.rank_bytes * cluster.shuffled_byte_cost + INDEX_ITEM
    per_partial_count = PARTIAL_COUNT * workload.partial_count_bytes / PARTIAL_COUNT_BYTES
    total = routed * per_routed_item + partials * per_partial_count + owners * cluster.task_cost
    if head:
        total += workload.frequent_occurrences * INDEX_ITEM
        total += merging.chunks * float(workload.class_widths[merged].sum()) * SCAN_CELL
    if merging.added_to_table is not None:
        total += float(merging.added_to_table[merged].sum()) * workload.cell_bytes * ADD_BYTE_TO_TABLE
    heaviest_row = float(workload.class_heaviest[~merged].max(initial=0))  # one owner gets all of it
    largest = max(shuffle_bytes / owners, heaviest_row * workload.rank_bytes)
    nanoseconds = max(total / slots, heaviest_row * per_routed_item)
    return Plan("", head, owners, shuffle_bytes, largest, nanoseconds, uses_table=merging.added_to_table is not None)
