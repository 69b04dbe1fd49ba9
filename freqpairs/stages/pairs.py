"""Stage 2, the paper's second pass: count the pairs of frequent items, with one shuffle (see `plan`)."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from freqpairs.backends.base import Data, Shared
from freqpairs.kernels.bitmap import Bitmap
from freqpairs.kernels.jit import Array
from freqpairs.kernels.pairs import Matrix, PairCounter, Ranked, SparseRows
from freqpairs.kernels.ranked import halve, route
from freqpairs.kernels.windows import Windows
from freqpairs.stages.blocks import Block, require_unchanged
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.plan import Plan
from freqpairs.stages.ranking import RankedPartition


@dataclass(frozen=True)
class Pairs:
    """A batch of frequent pairs, as ranks. The pairs of one row are together, in one batch."""

    rows: Array
    partners: Array
    counts: Array
    counters: Counter[str] = field(default_factory=Counter)  # figures for the summary, which add up over batches

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, chosen: Array | slice) -> "Pairs":
        return Pairs(self.rows[chosen], self.partners[chosen], self.counts[chosen], self.counters)

    def swapped(self) -> "Pairs":
        return Pairs(self.partners, self.rows, self.counts)

    def turned(self, where: Array) -> "Pairs":
        """The same pairs, with the two items of some changing places."""
        rows, partners = np.where(where, self.partners, self.rows), np.where(where, self.rows, self.partners)
        return Pairs(rows, partners, self.counts, self.counters)

    @staticmethod
    def concatenate(batches: Sequence["Pairs"]) -> "Pairs":
        columns = zip(*((batch.rows, batch.partners, batch.counts) for batch in batches), strict=True)
        rows, partners, counts = (
            np.concatenate(column, dtype=t, casting="unsafe") for column, t in zip(columns, _TYPES, strict=True)
        )
        return Pairs(rows, partners, counts, sum((batch.counters for batch in batches), Counter()))

    @staticmethod
    def none(counters: Counter[str] | None = None) -> "Pairs":
        rows, partners, counts = (np.empty(0, t) for t in _TYPES)
        return Pairs(rows, partners, counts, counters or Counter())


_TYPES = np.uint32, np.uint32, np.int64


class _Receipt(NamedTuple):
    """A map task's last message to each owner."""

    digest: int
    counters: Counter[str]


_Parcel = Ranked | SparseRows | _Receipt  # routed baskets, or partial counts


@dataclass(frozen=True)
class PairStage:
    items: Shared[FrequentItems]
    bitmap: Shared[Bitmap] | None
    plan: Plan
    digest: int  # of the baskets, as stage 1 saw them
    task_bytes: int
    mirrored: bool

    def count(self, blocks: Data[Block]) -> Data[Pairs]:
        return blocks.map_partitions(self._send).shuffle(self.plan.owners).map_numbered(self._receive)

    def _rows(self) -> tuple[Matrix, Array, Array]:
        """The matrix, and which of its rows are merged and which routed."""
        matrix = self.items.value.matrix(mirrored=self.mirrored)
        in_head = np.arange(len(matrix.first)) - matrix.first < self.plan.head
        return matrix, self.items.value.is_row & in_head, self.items.value.is_row & ~in_head

    def _owned(self, rows: Array, owner: int) -> Array:
        return np.flatnonzero(rows[owner :: self.plan.owners]) * self.plan.owners + owner

    def _send(self, blocks: Iterable[Block]) -> Iterator[tuple[int, _Parcel]]:
        """The paper's mapper."""
        matrix, merged, routed = self._rows()
        owners = self.plan.owners
        owner_of_rank = np.where(routed, np.arange(len(routed)) % owners, owners)
        counters: Counter[str] = Counter()
        chunks = RankedPartition(blocks, self.items.value, self.task_bytes if merged.any() else 0)
        for chunk in chunks:
            for baskets in chunk if routed.any() else ():
                yield from self._route_baskets(baskets, owner_of_rank)
            if merged.any():
                counter = PairCounter(matrix, chunk, np.flatnonzero(merged))
                chunk.clear()
                for owner in range(owners):
                    for found in counter.count(self._owned(merged, owner)):
                        kept = found if self.bitmap is None else self.bitmap.value.filter(found)
                        counters.update(partial_counts=len(found.counts), pruned=len(found.counts) - len(kept.counts))
                        yield owner, kept.narrowed()
                del counter
        for owner in range(owners):
            yield owner, _Receipt(chunks.digest, counters if owner == 0 else Counter())

    def _route_baskets(self, baskets: Ranked, owner_of_rank: Array) -> Iterator[tuple[int, Ranked]]:
        if isinstance(baskets, Windows):
            yield from baskets.routed(owner_of_rank, self.plan.owners)
            return
        copies = route(baskets, owner_of_rank, self.plan.owners, self.task_bytes // 16, whole=self.mirrored)
        if copies is None:
            for half in halve(baskets):
                yield from self._route_baskets(half, owner_of_rank)
        else:
            yield from ((owner, copy) for owner, copy in enumerate(copies) if len(copy) > 1)

    def _receive(self, owner: int, parcels: Iterable[_Parcel]) -> Iterator[Pairs]:
        """The paper's reducer and filter. An owner's counts are final, so no infrequent pair leaves it."""
        items = self.items.value
        matrix, _, routed = self._rows()
        rows = self._owned(items.is_row, owner)
        baskets: list[Ranked] = []
        partials: list[SparseRows] = []

        def count(min_counts: Array | int) -> Iterator[SparseRows]:
            counter = PairCounter(matrix, baskets, self._owned(routed, owner), partials)
            baskets.clear()
            partials.clear()
            return counter.count(rows, min_counts)

        held, room, digest = 0, self.task_bytes, 0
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
            held += parcel.nbytes
            if held > room:  # more than planned: turn what is here into partial counts
                partials.extend(found.narrowed() for found in count(1))
                held = sum(found.nbytes for found in partials)
                room = max(room, 2 * held)
        require_unchanged(self.digest, digest)
        yield Pairs.none(counters)
        for found in count(items.min_counts[items.segment_of[rows]]):
            counters = Counter(frequent_pairs=len(found.counts))
            yield Pairs(np.repeat(found.rows, found.lengths), found.partners, found.counts, counters)
