"""The oracle: the paper's naive method, and seeded baskets to try it on."""

import random
from collections import Counter
from itertools import combinations


def pair_counts(baskets, min_count=1):
    counts = Counter(pair for basket in baskets for pair in combinations(sorted(set(basket)), 2))
    return {pair: count for pair, count in counts.items() if count >= min_count}


def item_counts(baskets):
    return Counter(item for basket in baskets for item in set(basket))


def top_pairs(counts, top):
    return dict(sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:top])


def random_baskets(seed, count=300, items=60, longest=12):
    """Skewed like real baskets, with repeats, and never empty."""
    rng = random.Random(seed)
    weights = [1 / (rank + 2) for rank in range(items)]
    ids = rng.sample(range(10 * items), items)
    return [rng.choices(ids, weights, k=rng.randint(1, longest)) for _ in range(count)]


def as_text(baskets):
    return [[f"i{item}" for item in basket] for basket in baskets]


def as_lines(baskets, separator=" "):
    return "".join(separator.join(map(str, basket)) + "\n" for basket in baskets)
