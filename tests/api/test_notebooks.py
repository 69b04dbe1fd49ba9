"""What notebooks hold besides tables: lists of baskets, Series, matrices, mappings and single carts."""

import io
import random
import re
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import freqpairs
from tests import naive

RANDOM = random.Random(5)
NUMBERS = [RANDOM.sample(range(9), RANDOM.randint(1, 5)) for _ in range(60)]
WORDS = [[f"item {item}" for item in basket] for basket in NUMBERS]
PADDED = [basket + [np.nan] * (5 - len(basket)) for basket in WORDS]
LINES = pd.DataFrame([(key, item) for key, basket in enumerate(WORDS) for item in basket], columns=["order", "item"])
FLAGS = np.array([[item in basket for item in range(9)] for basket in NUMBERS])
SHOP = [["bread", "butter"], ["bread", "butter", "jam"], ["tea", "milk"], ["tea", "milk"], ["butter", "bread"]]


def pairs(data, **options):
    rows = freqpairs.mine(data, min_count=1, **options).to_arrow().to_pylist()
    return {(row["item_a"], row["item_b"]): row["pair_count"] for row in rows}


BASKETS = {
    "lists": lambda: WORDS,
    "tuples": lambda: tuple(map(tuple, WORDS)),
    "sets": lambda: list(map(set, WORDS)),
    "frozen sets": lambda: list(map(frozenset, WORDS)),
    "a generator": lambda: (basket for basket in WORDS),
    "a dict's values": lambda: dict(enumerate(WORDS)).values(),
    "arrays": lambda: list(map(np.array, WORDS)),
    "all kinds": lambda: [None, [], *([list, set, np.array, pd.array][n % 4](each) for n, each in enumerate(WORDS))],
    "padded lists": lambda: PADDED,
    "a padded array": lambda: np.array(PADDED, object),
    "pandas": lambda: pd.Series(WORDS, index=[7] * len(WORDS)),
    "polars": lambda: pl.Series(WORDS),
    "arrow": lambda: pa.chunked_array([[["x", "y"], *WORDS[:9]], WORDS[9:]])[1:],
    "agg": lambda: LINES.groupby("order")["item"].agg(list),
    "unique": lambda: LINES.groupby("order")["item"].unique(),
    "unique in a frame": lambda: LINES.groupby("order")["item"].unique().reset_index(),
    "unique categories": lambda: LINES.astype({"item": "category"}).groupby("order")["item"].unique(),
    "a lazy frame": lambda: pl.LazyFrame({"n": range(len(WORDS)), "items": WORDS}),
}


@pytest.mark.parametrize("kind", BASKETS)
def test_baskets(kind):
    assert pairs(BASKETS[kind]()) == naive.pair_counts(WORDS, 1)


@pytest.mark.parametrize("make", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array, sparse.dok_array, np.array])
@pytest.mark.parametrize("values", [FLAGS, FLAGS * 2.5])
def test_matrices(make, values):
    assert pairs(make(values), one_hot=True) == naive.pair_counts(NUMBERS, 1)


def test_a_stored_cell_is_an_item_only_if_it_adds_up_to_more_than_zero():
    data, columns = np.array([1, 0, 2, -2, 1, -1, np.nan]), np.array([5, 1, 2, 2, 0, 3, 4])
    matrix = sparse.csr_array((data, columns, [0, 0, 7]), shape=(2, 6))
    assert pairs(matrix) == {(0, 5): 1}
    assert matrix.indices.tolist() == [5, 1, 2, 2, 0, 3, 4]


def test_an_array_of_ids_is_baskets():
    assert pairs(np.array([[0, 7], [7, 0], [3, 7]])) == {(0, 7): 2, (3, 7): 1}


def test_a_series_gives_a_frame_of_its_library_and_its_index_is_a_column():
    series = pd.Series(SHOP, index=pd.Index([*"aabbb"], name="shop"))
    assert freqpairs.mine(series, segment_col="shop", min_count=2).pairs["shop"].tolist() == ["a", "b"]
    assert isinstance(freqpairs.mine(pl.Series(SHOP), min_count=2).pairs, pl.DataFrame)


@pytest.mark.parametrize("dtype", ["category", "interval", object])
def test_intervals_are_segments(dtype):
    frame = pd.DataFrame({"items": SHOP, "age": pd.cut(pd.Series([20, 25, 50, 55, 60]), [0, 30, 99]).astype(dtype)})
    rows = freqpairs.mine(frame, item_col="items", segment_col="age", min_count=2).pairs
    assert rows[["age", "item_a"]].to_numpy().tolist() == [["(0, 30]", "bread"], ["(30, 99]", "milk"]]


@pytest.mark.parametrize(
    "gap", ["30min", "30 Minutes", "0.5 hours", "1800sec", pd.Timedelta("30min"), np.timedelta64(30, "m")]
)
def test_durations_as_pandas_writes_them(gap):
    times = pd.to_datetime(["2026-03-01 09:00", "2026-03-01 09:30", "2026-03-01 10:01"])
    events = pd.DataFrame({"user": 1, "item": [*"abc"], "at": times})
    assert pairs(events, basket_col="user", item_col="item", time_col="at", session_gap=gap) == {("a", "b"): 1}


def test_only_the_needed_columns_of_a_lazy_frame_are_computed():
    query = pl.from_pandas(LINES).lazy().with_columns(fails=pl.col("item").cast(pl.Int64))
    assert pairs(query, basket_col="order", item_col="item") == naive.pair_counts(WORDS, 1)


@pytest.mark.parametrize("labels", [{1: "tea", 2: "jam"}, {"1": "tea", 2: "jam"}, pd.Series({1: "tea", 2: "jam"})])
def test_labels_as_a_mapping(labels):
    [row] = freqpairs.mine(pa.table({"name": [[1, 2]]}), item_col="name", labels=labels, min_count=1).pairs.to_pylist()
    assert (row["item_a_label"], row["item_b_label"]) == ("tea", "jam")


@pytest.mark.parametrize("ids", [[3, 4], {"3", 4}, np.array([3, 4]), pd.Series([3, 4]), pl.Series([3, 4]), range(3, 5)])
def test_exclude_items_as_a_list(ids):
    assert pairs([[1, 2, 3, 4]], exclude_items=ids) == {(1, 2): 1}


def test_empty_lookups_change_nothing():
    assert pairs([[1, 2]], exclude_items=[], labels={}) == {(1, 2): 1}


def test_suggest_for_lists():
    result = freqpairs.recommend(SHOP, min_count=1, rank_by="pair_count")
    bread, jam = {"rank": 1, "item": "bread", "score": 3.0}, {"rank": 2, "item": "jam", "score": 1.0}
    assert result.suggest(["butter"]).to_pylist() == result.suggest({"butter", 7}).to_pylist() == [bread, jam]
    assert result.suggest([]).to_pylist() == result.suggest(["caviar"]).to_pylist() == []
    assert result.suggest([[], ["butter"]], per_cart=1).to_pylist() == [{"cart": 1, **bread}]
    assert result.suggest(pd.Series({"ann": ["butter"]}), per_cart=1).to_pylist() == [{"cart": "ann", **bread}]
    assert freqpairs.recommend(pd.Series(SHOP), min_count=2).suggest(["tea"])["item"].tolist() == ["milk"]
    with pytest.raises(freqpairs.UsageError, match=r"such as \['butter'\]"):
        result.suggest("butter")
    by_shop = freqpairs.recommend(pa.table({"items": SHOP, "shop": [*"aabbb"]}), segment_col="shop", min_count=1)
    with pytest.raises(freqpairs.UsageError, match=r"'shop': \[segment\]"):
        by_shop.suggest(["tea"])


@pytest.mark.parametrize(
    ("data", "line", "options"),
    [
        ([[1, "2"]], "[[str(item) for item in basket] for basket in data]", {}),
        ({"a": [1, 2]}, "list(data.values())", {}),
        ([{1: 5, 2: 1}], "[[str(item) for item in basket] for basket in data]", {}),
        ([{"1": 5, "2": 1}], "[list(basket) for basket in data]", {}),
        (pd.Series(["1,2"]), "[text.split(',') for text in data]", {}),
        ([[0, 1, 1]], "numpy.array(data)", {"one_hot": True}),
        (np.array([[False, True, True]]), "numpy.array(data)", {"one_hot": True}),
        (np.array([[1, 2, 0, 0]]), "[[item for item in row if item] for row in data]", {}),
        (io.StringIO("o,i\na,1\na,2\n"), "pandas.read_csv(data)", {"basket_col": "o", "item_col": "i"}),
    ],
)
def test_a_refusal_gives_the_line_that_converts_the_data(data, line, options):
    with pytest.raises(freqpairs.UsageError) as refusal:
        pairs(data)
    assert line in str(refusal.value)
    converted = eval(line, {"data": data, "numpy": np, "pandas": pd})
    assert pairs(converted, **options) in ({(1, 2): 1}, {("1", "2"): 1})


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ([[], []], {}, "no baskets"),
        (LINES.groupby("order"), {}, "grouped by as basket_col"),
        (SHOP, {"labels": ["a", "b"]}, r"dict\(enumerate\(names\)\)"),
        (SHOP, {"items": {"tea": "drinks"}}, r"mapping.items\(\)"),
    ],
)
def test_refusals(data, options, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        pairs(data, **options)


def test_the_manual_gives_a_graph_and_a_matrix(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    section = Path("docs/library.md").read_text().split("## A graph or a sparse matrix")[1].split("\n## ")[0]
    names = {"freqpairs": freqpairs}
    exec("".join(re.findall(r"```python\n(.*?)```", section, re.DOTALL)), names)
    expected = {(row.item_a, row.item_b): row.pair_count for row in names["pairs"].itertuples()}
    assert 2 * len(expected) == 2 * names["graph"].number_of_edges() == names["matrix"].nnz > 0
    for (one, other), count in expected.items():
        assert names["graph"][one][other]["pair_count"] == count
        assert names["matrix"][names["names"].index(other), names["names"].index(one)] == count
