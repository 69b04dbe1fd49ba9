import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import apriori, association_rules
from scipy import stats

from freqpairs.measures import MEASURES, OPTIONAL_MEASURES
from freqpairs.measures.contingency import ContingencyTable
from tests import naive


def measure(name, *counts):
    return MEASURES[name].of(ContingencyTable(*(np.array([count]) for count in counts)))[0]


def test_against_mlxtend():
    baskets = [{*basket, -1} | ({-2} if len(basket) > 9 else set()) for basket in naive.random_baskets(1, items=12)]
    one_hot = pd.DataFrame([{str(item): item in basket for item in set().union(*baskets)} for basket in baskets])
    with np.errstate(all="ignore"):
        rules = association_rules(apriori(one_hot, 0.001, max_len=2), len(baskets), min_threshold=0)
    counts = (np.rint(rules[name] * len(baskets)) for name in ("support", "antecedent support", "consequent support"))
    table = ContingencyTable(*counts, np.full(len(rules), len(baskets)))
    assert len(rules) > 100 and (rules["confidence"] == 1).any()
    for name in (
        "support",
        "confidence",
        "lift",
        "leverage",
        "conviction",
        "jaccard",
        "kulczynski",
        "certainty",
        "zhang",
    ):
        theirs = rules["zhangs_metric" if name == "zhang" else name]
        assert MEASURES[name].of(table) == pytest.approx(theirs.to_numpy(), abs=1e-9), name


@pytest.mark.parametrize("scale", [1, 10**9])
@pytest.mark.parametrize("cells", [(10, 5, 3, 82), (1, 40, 30, 9), (7, 0, 2, 11)])
def test_against_scipy(cells, scale):
    both, only_a, only_b, neither = (cell * scale for cell in cells)
    counts = both, both + only_a, both + only_b, both + only_a + only_b + neither
    observed = np.array([[both, only_a], [only_b, neither]], float)
    assert measure("chi_squared", *counts) == pytest.approx(stats.chi2_contingency(observed, False).statistic)
    assert measure("llr", *counts) == pytest.approx(stats.chi2_contingency(observed, False, "log-likelihood").statistic)
    assert measure("odds_ratio", *counts) == pytest.approx(
        stats.contingency.odds_ratio(np.reshape(cells, (2, 2)), kind="sample").statistic
    )
    assert measure("cosine", *counts) == pytest.approx(both / math.sqrt(counts[1] * counts[2]))
    pmi = math.log(both * counts[3] / (counts[1] * counts[2]))
    assert measure("npmi", *counts) == pytest.approx(pmi / -math.log(both / counts[3]))


def test_billions_close_to_independence():
    both, a, b, n = 3 * 10**9 + 1, 6 * 10**9 + 7, 10 * 10**9 - 9, 20 * 10**9 + 1
    excess = both * n - a * b
    assert measure("leverage", both, a, b, n) == pytest.approx(excess / n**2, rel=1e-12, abs=0)
    chi_squared = n * excess**2 / (a * b * (n - a) * (n - b))
    assert measure("chi_squared", both, a, b, n) == pytest.approx(chi_squared, rel=1e-12, abs=0)
    assert measure("llr", both, a, b, n) == pytest.approx(chi_squared, rel=1e-3, abs=0)


def test_items_in_every_basket():
    values = {name: measure(name, 5, 5, 5, 5) for name in OPTIONAL_MEASURES if not MEASURES[name].needs_whole_baskets}
    assert math.isnan(values.pop("odds_ratio"))
    ones, zeros = ("jaccard", "cosine", "kulczynski", "npmi"), ("leverage", "zhang", "certainty", "chi_squared", "llr")
    assert values == {"conviction": math.inf} | dict.fromkeys(ones, 1) | dict.fromkeys(zeros, 0)


def test_bounds_are_exact():
    table = ContingencyTable(*np.array([[7, 100, 7, 110], [7 * 10**13 - 1, 10**15, 7 * 10**13, 11 * 10**14]]).T)
    assert table.confidence_reaches(Fraction("0.07")).tolist() == [True, False]
    assert table.lift_reaches(Fraction("1.1")).tolist() == [True, False]
