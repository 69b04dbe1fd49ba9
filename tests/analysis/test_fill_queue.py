"""The shortened queue of `--fill popular` gives the same lists as the whole one."""

import itertools
import random

import numpy as np
import pyarrow as pa
import pytest

import freqpairs
from freqpairs.analysis.fill_queue import reachable_candidates


def lopsided_values(rng, items, column_count):
    """Nearly every item has the value 0 in some column, so those that have it in all have few allowed partners."""
    rows = []
    for _ in range(items):
        row = [rng.choice([0, 1, 2, rng.randrange(items)]) for _ in range(column_count)]
        if row and rng.random() < 0.98:
            row[rng.randrange(column_count)] = 0
        rows.append(row)
    return rows


@pytest.mark.parametrize(("column_count", "per_item"), list(itertools.product([0, 1, 2, 3, 6], [1, 3])))
def test_every_item_has_the_same_first_candidates(column_count, per_item):
    rng = random.Random(10 * column_count + per_item)
    values = np.array(lopsided_values(rng, 1500, column_count), np.uint32).T
    groups = np.array([rng.choice([-1, 0, 0, 0, 1]) for _ in range(1500)])
    whole = np.array(rng.sample(range(1500), 1400))
    short = reachable_candidates(whole, groups, list(values), per_item)

    def first_candidates(queue, item):
        is_allowed = (groups[queue] == groups[item]) & (queue != item) & (values[:, item] != values[:, queue].T).all(1)
        return queue[is_allowed][:per_item].tolist()

    for item in range(1500):
        assert first_candidates(short, item) == first_candidates(whole, item)
    if column_count < 6:
        assert len(short) <= 3 * [1, 2, 5, 16][column_count] * (per_item + 1)


def test_lists_are_filled_from_far_down_the_queue():
    rows = lopsided_values(random.Random(1), 400, 2)
    catalogue = pa.table({"id": range(400), "aisle": [row[0] for row in rows], "brand": [row[1] for row in rows]})
    baskets = pa.table({"items": [[item] for item in range(400)]})
    options = {"items": catalogue, "different": ["aisle", "brand"], "per_item": 3, "fill": "popular", "nested": True}
    lists = freqpairs.recommend(baskets, min_count=1, **options).to_arrow().to_pylist()
    assert {row["item"]: row["partners"] for row in lists} == {
        item: [other for other, row in enumerate(rows) if row[0] != aisle and row[1] != brand][:3]
        for item, (aisle, brand) in enumerate(rows)
    }
