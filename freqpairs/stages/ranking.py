"""The first step of every pass after stage 1: cut each basket down to its frequent items."""

from collections.abc import Iterable, Iterator

from freqpairs import limits
from freqpairs.errors import UsageError
from freqpairs.kernels.pairs import Ranked
from freqpairs.kernels.ranked import rank_baskets, rank_tagged_baskets
from freqpairs.kernels.windows import rank_windows
from freqpairs.measures.sums import Sum
from freqpairs.stages.blocks import Block
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.plan import POSITION_BYTES, TAGGED_POSITION_BYTES


class RankedPartition:
    """A partition's baskets in chunks that fit a task. Once they are all read, `digest` is that of its blocks."""

    def __init__(
        self, blocks: Iterable[Block], items: FrequentItems, chunk_bytes: int, sums: tuple[Sum, ...] = ()
    ) -> None:
        self._blocks = blocks
        self._items = items
        self._chunk_bytes = chunk_bytes
        self._sums = sums
        self.digest = 0

    def __iter__(self) -> Iterator[list[Ranked]]:
        chunk, size = [], 0
        for block in self._blocks:
            self.digest += block.census.digest
            baskets, longest, nbytes = self._ranked(block)
            if longest > limits.BASKET_FREQUENT_ITEMS:
                raise UsageError(
                    f"a basket has {longest:,} frequent items, and the limit is {limits.BASKET_FREQUENT_ITEMS:,}. "
                    "Leave such baskets out with --max-basket-size, or raise --min-count"
                )
            if longest:
                chunk.append(baskets)
                size += nbytes
            if size > self._chunk_bytes:
                yield chunk
                chunk, size = [], 0
        if chunk:
            yield chunk

    def _ranked(self, block: Block) -> tuple[Ranked, int, int]:
        """Return the baskets, the most items that all pair with each other, and the bytes that counting them takes."""
        items = self._items
        ranks, timing = items.ranks(block.items), items.timing
        if self._sums:
            values = block.values if any(name.is_of_values for name in self._sums) else None
            tagged, longest = rank_tagged_baskets(block.offsets, block.codes, ranks, items.is_row, block.marks, values)
            return tagged, longest, tagged.nbytes + len(tagged.ranks) * TAGGED_POSITION_BYTES
        if block.events is None:
            baskets, longest = rank_baskets(block.offsets, block.codes, ranks, items.is_row)
            return baskets, longest, baskets.nbytes + len(baskets) * POSITION_BYTES
        windows, longest = rank_windows(block.events, ranks, items.roles, timing.within, ordered=timing.ordered)
        return windows, longest, windows.nbytes + windows.spans.nbytes
