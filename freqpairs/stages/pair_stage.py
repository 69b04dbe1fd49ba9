"""Stage 2, the paper's second pass: count the pairs of frequent items, with one shuffle (see `plan`)."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from freqpairs.backends.base import Data, Shared
from freqpairs.kernels.bitmap import Bitmap
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pair_sums import SumCounter
from freqpairs.kernels.pair_table import PairTable
from freqpairs.kernels.pairs import Matrix, PairCounter, Ranked, SparseRows
from freqpairs.kernels.ranked import TaggedBaskets, halve, halve_tagged, route, route_tagged
from freqpairs.kernels.shortlist import Shortlist
from freqpairs.kernels.windows import Windows
from freqpairs.measures.sums import Sum
from freqpairs.stages.blocks import Block
from freqpairs.stages.census import require_unchanged
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.pairs import Pairs
from freqpairs.stages.plan import TABLE_CHUNKS_IN_A_TASK, Plan
from freqpairs.stages.ranking import RankedPartition


class _Receipt(NamedTuple):
    """A map task's last message to each owner."""

    digest: int
    counters: Counter[str]


_Parcel = Ranked | SparseRows | _Receipt  # routed baskets, or partial counts
# It says which partners are wanted. Each task calls it, so that the arrays of the result need not be sent.
ShortlistOf = Callable[[FrequentItems], Shortlist]


def _has_baskets(baskets: Array | TaggedBaskets) -> bool:
    """An owner that gets no basket is given only an edge."""
    return len(baskets.ranks if isinstance(baskets, TaggedBaskets) else baskets) > 1


@dataclass(frozen=True)
class PairStage:
    """What every task of stage 2 is given. Its methods run in those tasks."""

    items: Shared[FrequentItems]
    bitmap: Shared[Bitmap] | None
    plan: Plan
    digest: int  # of the baskets, as stage 1 saw them
    task_bytes: int
    mirrored: bool
    sums: tuple[Sum, ...]
    shortlist_of: ShortlistOf | None

    def count(self, blocks: Data[Block]) -> Data[Pairs]:
        return blocks.map_partitions(self._send).shuffle(self.plan.owners).map_numbered(self._receive)

    def _matrix_and_rows(self) -> tuple[Matrix, Array, Array]:
        """Return the matrix, a mask of the rows that are merged, and a mask of those that are routed."""
        matrix = self.items.value.matrix(mirrored=self.mirrored, sums=self.sums)
        in_head = np.arange(len(matrix.first)) - matrix.first < self.plan.head
        return matrix, self.items.value.is_row & in_head, self.items.value.is_row & ~in_head

    def _owned(self, mask: Array, owner: int) -> Array:
        """Return the ranks in the mask that belong to this owner."""
        return np.flatnonzero(mask[owner :: self.plan.owners]) * self.plan.owners + owner

    def _counter(
        self,
        matrix: Matrix,
        baskets: Sequence[Ranked],
        rows: Array,
        partials: Sequence[SparseRows] = (),
        shortlist: Shortlist | None = None,
    ) -> PairCounter:
        if self.sums:
            return SumCounter(matrix, baskets, rows, partials, shortlist)
        return PairCounter(matrix, baskets, rows, partials)

    def _send(self, blocks: Iterable[Block]) -> Iterator[tuple[int, _Parcel]]:
        """The paper's mapper. It sends each owner baskets for its routed rows, and counts for its merged ones."""
        matrix, merged, routed = self._matrix_and_rows()
        owners = self.plan.owners
        owner_of_rank = np.where(routed, np.arange(len(routed)) % owners, owners)
        counters: Counter[str] = Counter()
        tables = []
        if self.plan.uses_table:
            tables = [PairTable(matrix, self._owned(merged, owner)) for owner in range(owners)]
            chunk_bytes = self.task_bytes // TABLE_CHUNKS_IN_A_TASK
        elif merged.any():
            chunk_bytes = self.task_bytes  # Larger chunks make fewer partial counts.
        else:
            chunk_bytes = 0  # Baskets that are only routed need not wait for others.

        def to_send(partial: SparseRows) -> SparseRows:
            kept = partial if self.bitmap is None else self.bitmap.value.filter(partial)
            counters.update(partial_counts=len(partial.counts), pruned=len(partial.counts) - len(kept.counts))
            return kept.narrowed()

        chunks = RankedPartition(blocks, self.items.value, chunk_bytes, self.sums)
        for chunk in chunks:
            if routed.any():
                for baskets in chunk:
                    yield from self._route_baskets(baskets, owner_of_rank)
            if merged.any():
                counter = self._counter(matrix, chunk, np.flatnonzero(merged))
                chunk.clear()  # The counter has its own copy.
                for owner in range(owners):
                    for partial in counter.count(self._owned(merged, owner)):
                        if tables:
                            tables[owner].add(partial)
                        else:
                            yield owner, to_send(partial)
                del counter
        for owner in range(owners):
            if tables:
                for partial in tables.pop(0).totals():  # Each table is freed once it is sent.
                    yield owner, to_send(partial)
        for owner in range(owners):
            yield owner, _Receipt(chunks.digest, counters if owner == 0 else Counter())

    def _route_baskets(self, baskets: Ranked, owner_of_rank: Array) -> Iterator[tuple[int, Ranked]]:
        """Yield each owner's copies. Baskets whose copies would not fit the task are routed a half at a time."""
        owners = self.plan.owners
        if isinstance(baskets, Windows):
            yield from baskets.routed(owner_of_rank, owners)
            return
        copies: Sequence[Array | TaggedBaskets] | None
        halves: Sequence[Ranked] = ()
        if isinstance(baskets, TaggedBaskets):
            most_ranks = self.task_bytes // (64 if len(baskets.values) else 16)
            copies = route_tagged(baskets, owner_of_rank, owners, most_ranks, whole=self.mirrored)
            if copies is None:
                halves = halve_tagged(baskets)
        else:
            copies = route(baskets, owner_of_rank, owners, self.task_bytes // 16, whole=self.mirrored)
            if copies is None:
                halves = halve(baskets)
        for half in halves:
            yield from self._route_baskets(half, owner_of_rank)
        if copies is None:
            return
        for owner in range(owners):
            if _has_baskets(copies[owner]):
                yield owner, copies[owner]

    def _receive(self, owner: int, parcels: Iterable[_Parcel]) -> Iterator[Pairs]:
        """The paper's reducer and filter. An owner's counts are final, so no infrequent pair leaves it."""
        items = self.items.value
        matrix, _, routed = self._matrix_and_rows()
        rows = self._owned(items.is_row, owner)
        baskets: list[Ranked] = []
        partials: list[SparseRows] = []

        def counter_of_all_held(shortlist: Shortlist | None = None) -> PairCounter:
            counter = self._counter(matrix, baskets, self._owned(routed, owner), partials, shortlist)
            baskets.clear()
            partials.clear()
            return counter

        held_bytes = digest = 0
        room = self.task_bytes
        counters: Counter[str] = Counter()
        for parcel in parcels:
            if isinstance(parcel, _Receipt):
                digest += parcel.digest
                counters += parcel.counters
                continue
            if isinstance(parcel, SparseRows):
                partials.append(parcel)
            else:
                baskets.append(parcel)
            held_bytes += parcel.nbytes
            if held_bytes > room:
                # More has arrived than was planned, so it is all turned into partial counts, which repeat nothing.
                partials.extend(partial.narrowed() for partial in counter_of_all_held().count(rows))
                held_bytes = sum(partial.nbytes for partial in partials)
                room = max(room, 2 * held_bytes)
        require_unchanged(self.digest, digest)
        yield Pairs.none(counters)
        shortlist = self.shortlist_of(items) if self.shortlist_of and self.mirrored else None
        for batch in counter_of_all_held(shortlist).count(rows, items.min_counts[items.segment_of[rows]]):
            yield Pairs(
                rows=np.repeat(batch.rows, batch.lengths),
                partners=batch.partners,
                counts=batch.counts,
                counters=Counter(frequent_pairs=len(batch.counts)),
                sums=dict(zip(self.sums, batch.sums, strict=True)),
            )
