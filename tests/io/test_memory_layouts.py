"""The same rows give the same pairs, however they lie in memory."""

import random
from itertools import accumulate, pairwise

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import freqpairs
from freqpairs import arrays
from tests import naive
from tests.io.formats import KEYWORDS, pairs_of, write

PADDING = "Not A Row"
ASCII = "Tea", "Jam", "A Name Too Long For A View "
FOREIGN = "Tea", "Öl", "茶", "ΩMEGA"


def distinct_baskets(rng, stems, count):
    numbers = iter(rng.sample(range(10 * count), 4 * count))
    return [[f"{rng.choice(stems)}{next(numbers)}" for _ in range(rng.randint(0, 4))] for _ in range(count)]


def in_two_cases(rng, stems, count):
    baskets = distinct_baskets(rng, stems, count)
    return baskets + [[item.swapcase() for item in basket] for basket in baskets]


def with_repeats_and_nulls(rng, count):
    items = [None, *(f"{spell(stem)}{n}" for stem in FOREIGN for spell in (str, str.lower) for n in range(5))]
    return [rng.choices(items, k=rng.randint(0, 4)) for _ in range(2 * count)]


# A block in which an item repeats is copied to a fresh array at once, which hides how it lay. So most have no repeats.
CONTENTS = {
    "distinct within a block": lambda rng, count: distinct_baskets(rng, ASCII, count) * 2,
    "distinct but for case": lambda rng, count: in_two_cases(rng, ASCII, count),
    "outside ASCII": lambda rng, count: in_two_cases(rng, FOREIGN, count),
    "repeats and nulls": with_repeats_and_nulls,
}


def random_baskets(rng, content="distinct but for case", count=100):
    return CONTENTS[content](rng, count)


def expected(baskets, spell=str):
    return naive.pair_counts([spell(item) for item in basket if item is not None] for basket in baskets)


def cast_from_a_slice(values):
    """Its offsets start above 0, though the array is no slice."""
    return pa.array([PADDING, *values], pa.large_string())[1:].cast(pa.string())


def with_text_under_nulls(values):
    texts = pa.array([PADDING if value is None else value for value in values], pa.string())
    validity = pa.array([value is not None for value in values], pa.bool_()).buffers()[1]
    return pa.Array.from_buffers(pa.string(), len(values), [validity, *texts.buffers()[1:]])


def as_dictionary(make, indices=pa.int32(), nulls="mask"):  # noqa: B008
    def encoded(values):
        coded = pa.array(values, pa.string()).dictionary_encode(nulls)
        return pa.DictionaryArray.from_arrays(coded.indices.cast(indices), make(coded.dictionary.to_pylist()))

    return encoded


def of_type(kind):
    return lambda values: pa.array(values, kind)


TEXTS = {
    "string": of_type(pa.string()),
    "large_string": of_type(pa.large_string()),
    "string_view": of_type(pa.string_view()),
    "cast from a slice": cast_from_a_slice,
    "text under nulls": with_text_under_nulls,
    "dictionary": as_dictionary(of_type(pa.string())),
    "narrow dictionary of large text": as_dictionary(of_type(pa.large_string()), pa.uint16()),
    "wide dictionary of views": as_dictionary(of_type(pa.string_view()), pa.int64()),
    "dictionary with a null": as_dictionary(of_type(pa.string()), nulls="encode"),
    "dictionary that is a slice": as_dictionary(lambda values: pa.array([PADDING, *values], pa.large_string())[1:]),
    "runs": lambda values: pc.run_end_encode(pa.array(values, pa.large_string())),
    "extension": lambda values: pa.ExtensionArray.from_storage(
        pa.opaque(pa.large_string(), "sku", "shop"), pa.array(values, pa.large_string())
    ),
}


def with_offsets(lists_class):
    def make(lists, text):
        offsets = [0, *accumulate(map(len, lists))]
        return lists_class.from_arrays(offsets, text([item for each in lists for item in each]))

    return make


def as_views(lists_class):
    """The lists lie in the opposite order to their rows."""

    def make(lists, text):
        starts = [0, *accumulate(map(len, lists[::-1]))][:-1][::-1]
        values = text([item for each in lists[::-1] for item in each])
        return lists_class.from_arrays(starts, list(map(len, lists)), values)

    return make


def of_fixed_size(lists, text):
    return pa.FixedSizeListArray.from_arrays(text([item for each in lists for item in [*each, *[None] * 4][:4]]), 4)


def with_items_under_nulls(lists, text):
    filled = with_offsets(pa.ListArray)([each or [PADDING, "Nor This"] for each in lists], text)
    return pa.ListArray.from_arrays(filled.offsets, filled.values, mask=pa.array([not each for each in lists], "bool"))


LISTS = {
    "list": with_offsets(pa.ListArray),
    "large_list": with_offsets(pa.LargeListArray),
    "list_view": as_views(pa.ListViewArray),
    "large_list_view": as_views(pa.LargeListViewArray),
    "fixed_size_list": of_fixed_size,
    "items under nulls": with_items_under_nulls,
}


def scattered(rng, values, make, padding=PADDING):
    """A column in chunks of any length, which may be slices of longer arrays."""
    cuts = sorted(rng.sample(range(1, len(values)), rng.choice([0, 1, 3])))
    chunks = []
    for start, stop in pairwise([0, *cuts, len(values)]):
        before, after = rng.choice([0, 1, 11]), rng.choice([0, 5])
        chunks.append(make([padding] * before + values[start:stop] + [padding] * after)[before : before + stop - start])
    chunks.insert(rng.randint(0, len(chunks)), chunks[0][:0])
    return pa.chunked_array(chunks)


def as_rows(baskets):
    rows = [(f"Order{number}", item) for number, basket in enumerate(baskets) for item in basket]
    return {"order": [order for order, _ in rows], "item": [item for _, item in rows]}


def check(rng, data, baskets, where=None, **columns):
    """Count in blocks of several sizes: as it is, without case, and under a condition that changes the case."""
    for blocks in {"partitions": 4}, rng.choice([{}, {"task_memory": "16k"}]):
        options = {"min_count": 1, **columns, **blocks}
        assert pairs_of(freqpairs.mine(data, **options)) == expected(baskets)
        assert pairs_of(freqpairs.mine(data, **options, ignore_case=True)) == expected(baskets, str.casefold)
        if where:
            kept = [[item for item in basket if item and item.lower().startswith("tea")] for basket in baskets]
            assert pairs_of(freqpairs.mine(data, **options, where=where)) == expected(kept)


CONDITIONS = "lower(item) LIKE 'tea%'", "upper(item) LIKE 'TEA%'", "item ILIKE 'tEa%'"


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize("text", TEXTS)
def test_an_item_a_row(text, content):
    rng = random.Random(text + content)
    baskets = random_baskets(rng, content)
    table = pa.table({name: scattered(rng, values, TEXTS[text]) for name, values in as_rows(baskets).items()})
    check(rng, table, baskets, rng.choice(CONDITIONS), **KEYWORDS)


@pytest.mark.parametrize("lists", LISTS)
@pytest.mark.parametrize("text", TEXTS)
def test_a_list_a_row(text, lists):
    rng = random.Random(text + lists)
    baskets = random_baskets(rng, rng.choice(list(CONTENTS)), count=60)
    column = scattered(rng, baskets, lambda each: LISTS[lists](each, TEXTS[text]), [PADDING, "Nor This"])
    check(rng, pa.table({"items": column}), baskets, item_col="items")


@pytest.mark.parametrize("text", ["large_string", "cast from a slice", "dictionary that is a slice"])
def test_fields_of_a_struct(text):
    rng = random.Random(text)
    baskets = random_baskets(rng)
    rows = as_rows(baskets)
    lines = scattered(rng, rows["item"], lambda values: pa.StructArray.from_arrays([TEXTS[text](values)], ["sku"]))
    table = pa.table({"order": rows["order"], "line": lines})
    check(rng, table, baskets, "lower(line.sku) LIKE 'tea%'", basket_col="order", item_col="line.sku")


FRAMES = {
    "pandas": pd.DataFrame,
    "pandas objects": lambda rows: pd.DataFrame(rows, dtype=object),
    "pandas categories": lambda rows: pd.DataFrame(rows).astype("category"),
    "pandas on Arrow": lambda rows: pd.DataFrame(rows, dtype=pd.ArrowDtype(pa.large_string())),
    "polars": pl.DataFrame,
    "polars in chunks": lambda rows: pl.concat(pl.DataFrame(rows).iter_slices(97), rechunk=False),
    "polars categories": lambda rows: pl.DataFrame(rows).cast(pl.Categorical),
    "polars as an Arrow stream": lambda rows: pa.table(pl.DataFrame(rows)),
}


@pytest.mark.parametrize("content", CONTENTS)
@pytest.mark.parametrize("frame", FRAMES)
def test_a_slice_of_each_librarys_frame(frame, content):
    rng = random.Random(frame + content)
    baskets = random_baskets(rng, content)
    padded = {name: [PADDING, "Nor This", *values, PADDING] for name, values in as_rows(baskets).items()}
    check(rng, FRAMES[frame](padded)[2:-1], baskets, rng.choice(CONDITIONS), **KEYWORDS)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_slice_of_each_librarys_lists(frame):
    rng = random.Random(1)
    baskets = random_baskets(rng)
    check(rng, frame({"items": [[PADDING, "Nor This"], *baskets]})[1:], baskets)


@pytest.mark.parametrize("suffix", ["parquet", "feather"])
@pytest.mark.parametrize("text", ["large_string", "narrow dictionary of large text"])
def test_files_that_keep_their_arrow_types(tmp_path, text, suffix):
    rng = random.Random(text + suffix)
    baskets = random_baskets(rng)
    path = write(tmp_path / f"b.{suffix}", {name: TEXTS[text](values) for name, values in as_rows(baskets).items()})
    check(rng, path, baskets, rng.choice(CONDITIONS), **KEYWORDS)


@pytest.mark.parametrize("text", ["large_string", "string_view", "cast from a slice", "dictionary that is a slice"])
def test_catalogues_labels_and_carts(text):
    rng = random.Random(text)

    def table(**columns):
        return pa.table({name: scattered(rng, values, TEXTS[text]) for name, values in columns.items()})

    numbers = range(200)
    orders = pa.table(as_rows([[f"tea{number}", f"jam{number}"] for number in numbers]))
    ids = [f"{stem}{number}" for stem in ("TEA", "Jam") for number in numbers]
    catalogue = table(item=ids, name=[f"Name Of {each}" for each in ids])
    options = {"items": catalogue, "labels": catalogue, "partner_where": "lower(name) LIKE 'name of jam%'"}
    lists = freqpairs.recommend(orders, **KEYWORDS, **options, ignore_case=True, task_memory="64k")
    carts = table(order=[f"Cart{number}" for number in numbers], item=ids[:200])
    suggested = lists.suggest(carts, basket_col="order", item_col="item").to_pylist()
    assert {(row["order"], row["item"], row["item_label"]) for row in suggested} == {
        (f"Cart{number}", f"jam{number}", f"Name Of Jam{number}") for number in numbers
    }


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_distinct_items_with_capitals_in_several_tasks(frame):
    rows = 4000
    orders = frame({"order": [k // 2 for k in range(rows)], "item": [f"Item{k % (rows // 2)}" for k in range(rows)]})
    assert freqpairs.mine(orders, **KEYWORDS | {"min_count": 2}, partitions=4).summary.pairs == rows // 4


@pytest.mark.parametrize(
    "array",
    [pa.array([1, None]), pa.array(["a", None]), pa.array(["a", "b"])[1:], pa.array([["a"], ["b", "c"], None])[1:]],
)
def test_a_plain_array_is_not_copied(array):
    assert arrays.plain(array) is array
