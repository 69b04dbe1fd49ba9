"""The library in this process: paths, and pandas, Polars and Arrow tables."""

import datetime
import inspect
import pydoc
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import freqpairs
from freqpairs.api import write_signatures
from freqpairs.commands import COUNTING_COMMANDS
from tests.io.formats import KEYWORDS, basket, pairs_of, write

ROWS = {"order": [1, 1, 1, 2, 2, 2, None, 3], "item": ["a", "b", None, "b", "a", "c", "a", "c"]}
LISTS = [["a", "b", None], None, ["b", "a", "c"], [], ["c"]]
PAIRS = {("a", "b"): 2, ("a", "c"): 1, ("b", "c"): 1}
ARROW = pa.table(ROWS)
PADDED = pa.concat_tables([pa.table(basket(1, "x", "y")), ARROW, pa.table(basket(2, "z"))])


def with_items(change):
    return ARROW.set_column(1, "item", change(ARROW["item"].chunk(0)))


TABLES = {
    "pandas": lambda: pd.DataFrame(ROWS),
    "objects": lambda: pd.DataFrame(ROWS, dtype=object),
    "nullable": lambda: pd.DataFrame(ROWS).astype({"order": "Int8", "item": "string[python]"}),
    "pandas on Arrow": lambda: ARROW.to_pandas(types_mapper=pd.ArrowDtype),
    "categories": lambda: pd.DataFrame(ROWS).astype({"order": "category", "item": pd.CategoricalDtype([*"zcba"])}),
    "sparse": lambda: pd.DataFrame(ROWS).astype({"order": "Sparse[float]", "item": pd.SparseDtype(object)}),
    "index": lambda: pd.DataFrame(ROWS).set_index("order"),
    "two indexes": lambda: pd.DataFrame(ROWS).set_index(["order", "item"]),
    "odd other columns": lambda: pd.DataFrame(ROWS | {0: [object()] * 8}, index=["sparse"] * 8),
    "pandas slice": lambda: PADDED.to_pandas().iloc[-2:1:-1],
    "polars": lambda: pl.DataFrame(ROWS),
    "lazy": lambda: pl.LazyFrame(ROWS),
    "polars categories": lambda: pl.DataFrame(ROWS).cast({"item": pl.Categorical}),
    "polars enum": lambda: pl.DataFrame(ROWS).cast({"item": pl.Enum([*"zcba"]), "order": pl.UInt64}),
    "polars slice": lambda: pl.from_arrow(PADDED, rechunk=False)[2:-1],
    "arrow": lambda: ARROW,
    "slice": lambda: PADDED.combine_chunks()[2:-1],
    "chunks": lambda: pa.concat_tables([ARROW[:0], ARROW[:1], ARROW[1:5], ARROW[5:5], ARROW[5:]]),
    "a dictionary for each chunk": lambda: with_items(
        lambda items: pa.chunked_array([items[:3].dictionary_encode(), items[3:].dictionary_encode()])
    ),
    "null in a dictionary": lambda: with_items(lambda items: items.dictionary_encode("encode")),
    "views": lambda: with_items(lambda items: items.cast(pa.string_view())),
    "batch": lambda: ARROW.to_batches()[0],
    "stream": lambda: ARROW.to_reader(3),
}


@pytest.mark.parametrize("kind", TABLES)
@pytest.mark.parametrize("options", [{}, {"partitions": 3, "task_memory": "1k", "where": "item <> 'q'"}])
def test_an_item_a_row(kind, options):
    result = freqpairs.mine(TABLES[kind](), **KEYWORDS, **options)
    assert (pairs_of(result), result.summary.baskets, result.summary.backend) == (PAIRS, 3, "local")


@pytest.mark.parametrize(
    "make",
    [
        lambda: pd.DataFrame({"items": LISTS, "id": range(5)}),
        lambda: pd.DataFrame({"items": [("a", "b", np.nan), np.nan, np.array([*"bac"]), {"c"}]}),
        lambda: pd.DataFrame({"items": [None] * 200 + [frozenset("ab"), frozenset("abc"), frozenset("c")]}),
        lambda: pl.DataFrame({"items": LISTS}),
        lambda: pl.DataFrame({"items": LISTS}).cast(pl.List(pl.Categorical)),
        lambda: pl.DataFrame({"items": [["a", "b", None], None, [*"abc"], [*"ccc"]]}).cast(pl.Array(pl.String, 3)),
        lambda: pa.table({"items": [["x", "y"], *LISTS]})[1:],
        lambda: pa.table({"items": pa.array(LISTS, pa.list_view(pa.large_string()))}),
    ],
)
def test_a_column_of_lists_is_found(make):
    result = freqpairs.mine(make(), min_count=1, partitions=2)
    assert (pairs_of(result), result.summary.baskets) == (PAIRS, 3)


@pytest.mark.parametrize("dtype", [bool, "uint8", float, "boolean", "Int64", "category", "Sparse[int]", "Sparse[bool]"])
def test_one_hot(dtype):
    frame = pd.DataFrame({"a": [1, 1, 0], "b": [1, 1, 0], "c": [0, 1, 1]}).rename_axis("id").astype(dtype)
    assert pairs_of(freqpairs.mine(frame, one_hot=True, min_count=1)) == PAIRS
    assert pairs_of(freqpairs.mine(frame, one_hot=True, basket_col="id", min_count=1)) == PAIRS


@pytest.mark.parametrize(
    "items",
    [
        pa.array([2**63 + 1, 2**63 + 2], pa.uint64()),
        pa.array([Decimal("1.10"), Decimal("1.11")]),
        pa.array([datetime.date(2024, 1, 1), datetime.date(2024, 1, 2)]),
        pa.array([b"\x00", b"\xff"]),
        pa.array([False, True]),
        pa.array([7, 70], pa.int8()).dictionary_encode(),
    ],
)
def test_items_keep_their_type(items):
    table = pa.table({"order": [1, 1], "item": items})
    for data in (
        table,
        table.to_pandas(),
        pl.from_arrow(table) if items.type != pa.dictionary("int32", "int8") else table,
    ):
        assert pairs_of(freqpairs.mine(data, **KEYWORDS)) == {tuple(items.to_pylist()): 1}


def test_a_result_is_the_kind_of_table_that_was_given(tmp_path):
    path = write(tmp_path / "b.parquet", ROWS)
    kinds = [(data, pa.Table) for data in (path, str(path), [path], tmp_path.glob("*.parquet"), ARROW)]
    for data, kind in [*kinds, (pd.DataFrame(ROWS), pd.DataFrame), (pl.LazyFrame(ROWS), pl.DataFrame)]:
        result = freqpairs.mine(data, **KEYWORDS)
        assert (type(result.pairs), type(result.items), len(result.pairs), len(result.items)) == (kind, kind, 3, 3)
        assert result.to_pandas().iloc[0, :3].tolist() == ["a", "b", 2]
        assert pairs_of(result) == PAIRS


def test_a_result_of_any_backend_converts(source, backend):
    with freqpairs.mine(source(ARROW), **KEYWORDS) as result:
        assert (pairs_of(result), result.to_pandas()["pair_count"].tolist()) == (PAIRS, [2, 1, 1])


def test_a_result_may_be_empty():
    result = freqpairs.mine(pd.DataFrame(ROWS), **KEYWORDS | {"min_count": 9})
    assert (len(result.pairs), list(result.pairs)[:3]) == (0, ["item_a", "item_b", "pair_count"])
    assert "0 rows" in result._repr_html_()


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (ARROW[:0], "no baskets"),
        (pd.DataFrame(columns=["order", "item"]), "no baskets"),
        (pl.DataFrame(schema={"order": pl.Int64, "item": pl.Categorical}), "no baskets"),
        (pd.DataFrame({"order": [1, 1], "item": [1, "a"]}), "'item' of the pandas DataFrame.*astype"),
        (pd.DataFrame({"order": [1], "items": ["a"]}), "Did you mean 'items'"),
        (pd.DataFrame({"x": [1]}), "no column 'item'"),
        (pd.DataFrame([[1, "a", "b"]], columns=["order", "item", "item"]), "2 columns named 'item'"),
        (pd.Series(["a", "b"]), "Series"),
        (5, "takes paths"),
        ([], "name the input"),
    ],
)
def test_refusals(data, words):
    with pytest.raises(freqpairs.UsageError, match=words):
        freqpairs.mine(data, **KEYWORDS)


def test_a_notebook_shows_text_as_text():
    table = pa.table(basket(1, "<script>x</script>", "a&b", **{"<i>": "<b>"}))
    page = freqpairs.mine(table, segment_col="<i>", **KEYWORDS)._repr_html_()
    assert "<th>&lt;i&gt;</th>" in page
    assert "<td>&lt;b&gt;</td><td>&lt;script&gt;x&lt;/script&gt;</td><td>a&amp;b</td><td>1</td>" in page


def test_editors_know_every_keyword():
    assert write_signatures.STUB.read_text() == write_signatures.signatures(), write_signatures.__doc__


@pytest.mark.parametrize("command", COUNTING_COMMANDS)
def test_help_shows_the_real_keywords(command):
    function = getattr(freqpairs, command)
    assert command in dir(freqpairs)
    assert list(inspect.signature(function).parameters) == ["data", *COUNTING_COMMANDS[command].keywords()]
    shown = pydoc.plain(pydoc.render_doc(function))
    assert "min_support: keep pairs" in shown
    assert "**options" not in shown
