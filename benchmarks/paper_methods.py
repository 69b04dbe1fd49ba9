"""The two baselines of the paper, in its MapReduce frame. Its Method 2 is freqpairs itself."""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import combinations
from operator import add

import numpy as np
from pyspark import RDD

PairCounts = dict[tuple[str, str], int]


def naive(baskets: RDD[list[str]], min_count: int) -> PairCounts:
    """One pass: count every pair in a dictionary."""

    def count(partition: Iterable[list[str]]) -> Iterable[tuple[tuple[str, str], int]]:
        counts: Counter[tuple[str, str]] = Counter()
        for basket in partition:
            counts.update(combinations(sorted(set(basket)), 2))
        return counts.items()

    return baskets.mapPartitions(count).reduceByKey(add).filter(lambda pair: pair[1] >= min_count).collectAsMap()


def method_1(baskets: RDD[list[str]], min_count: int) -> PairCounts:
    """Two passes: list every pair of frequent items, and test each of them against every basket."""
    counts = baskets.mapPartitions(lambda part: Counter(item for basket in part for item in set(basket)).items())
    frequent = sorted(counts.reduceByKey(add).filter(lambda item: item[1] >= min_count).keys().collect())
    places = {item: place for place, item in enumerate(frequent)}

    def count(partition: Iterable[list[str]]) -> Iterator[tuple[tuple[str, str], int]]:
        one, other = np.triu_indices(len(frequent), 1)
        totals = np.zeros(len(one), np.int32)
        for basket in partition:
            present = np.zeros(len(frequent), bool)
            present[[places[item] for item in basket if item in places]] = True
            totals += present.take(one) & present.take(other)
        for candidate in np.flatnonzero(totals):
            yield (frequent[one[candidate]], frequent[other[candidate]]), int(totals[candidate])

    return baskets.mapPartitions(count).reduceByKey(add).filter(lambda pair: pair[1] >= min_count).collectAsMap()
