from collections import Counter

import numpy as np
import pytest

from freqpairs.backends.base import Cluster
from freqpairs.stages.frequent import FrequentItems
from freqpairs.stages.plan import Workload, choose_plan
from freqpairs.stages.tuning import Tuning

TWO = Cluster(2, 2e7, 4.0)
TUNING = Tuning(256 << 20)


def workload(items, baskets, length):
    weights = 1 / (np.arange(items) + 3)
    counts = np.minimum(baskets, baskets * length * weights / weights.sum()).astype(np.int64)
    zeros = np.zeros(items, np.uint32)
    frequent = FrequentItems(None, counts, zeros, np.ones(items, bool), zeros, None, np.array([baskets]), np.array([2]))
    return Workload(frequent, frequent.matrix(mirrored=False), Counter({length: baskets}))


def test_few_items_are_merged_and_many_are_routed():
    assert choose_plan(workload(200, 10**7, 20), 2, TWO, TUNING).name == "merge-counts"
    assert choose_plan(workload(50_000, 10**6, 50), 2, TWO, TUNING).name == "route-baskets"


@pytest.mark.parametrize("name", ["merge-counts", "route-baskets"])
@pytest.mark.parametrize("items", [1, 200, 50_000])
def test_a_forced_plan_is_kept(name, items):
    assert choose_plan(workload(items, 10**6, 10), 2, TWO, Tuning(256 << 20, name)).name == name


def test_on_a_cluster_the_head_is_merged_and_shares_fit_a_task():
    plan = choose_plan(workload(500_000, 10**9, 10), 100, Cluster(100, 2e7, 4.0), TUNING)
    assert 0 < plan.head < 500_000
    assert plan.shuffle_bytes / plan.owners <= TUNING.task_bytes


def test_a_table_keeps_the_shuffle_from_growing_with_the_baskets():
    small, large, larger = (choose_plan(workload(6000, 10**power, 10), 2, TWO, TUNING) for power in (6, 9, 10))
    assert (small.uses_table, large.uses_table, larger.uses_table) == (False, True, True)
    assert larger.shuffle_bytes < 1.1 * large.shuffle_bytes


def test_a_table_must_fit_in_a_task():
    assert not choose_plan(workload(20_000, 10**9, 10), 2, TWO, Tuning(256 << 20, "merge-counts")).uses_table
