"""Catalogues with a row for each variant, whose products' own columns are filled on the first row only."""

import itertools

import pandas as pd
import pyarrow as pa
import pytest

import freqpairs
from tests import naive

# Each product's type, status and number of variants. The eggs have no type, and must not take that of the buns.
PRODUCTS = {"tea": ("a", "on", 3), "jam": ("b", "off", 2), "bun": ("a", "on", 3), "egg": ("", "on", 2)}
PRODUCTS |= {"ham": ("b", "on", 1), "fig": ("c", "on", 4), "nut": ("a", "off", 3), "oil": ("c", "on", 4)}
SKUS = {f"{name}-{n}": name for name, (_, _, variants) in PRODUCTS.items() for n in range(variants)}
RULES = {"different": "type", "partner_where": "status = 'on'", "min_count": 1, "per_item": 99, "rank_by": "confidence"}
ALLOWED = {
    (item, partner)
    for (item, one), (partner, other) in itertools.permutations(SKUS.items(), 2)
    if PRODUCTS[other][1] == "on" and (PRODUCTS[one][0] != PRODUCTS[other][0] or not PRODUCTS[one][0])
}
BASKETS = pa.table({"sku": [list(SKUS)]})


def export(columns):
    """Below each product is a row for a further image, which has no id."""
    rows = []
    for name, (product_type, status, variants) in PRODUCTS.items():
        product = {"Title": name.title(), "Type": product_type, "Status": status}
        for n in range(variants):
            variant = {"Handle": name, "sku": f"{name}-{n}", "Price": f"{len(rows) // 2}.99", "Range": len(rows) // 11}
            rows.append(variant if n else variant | product)
        rows.append({"Handle": name})
    return pa.table({column: [str(row.get(column, "")) or None for row in rows] for column in columns})


def as_csv(table):
    return naive.as_lines(
        [table.column_names, *([cell or "" for cell in row.values()] for row in table.to_pylist())], ","
    )


def partners(data, **options):
    rows = freqpairs.recommend(data, item_col="sku", **RULES | options).to_arrow().to_pylist()
    return {(row["item"], row["partner"]) for row in rows}


@pytest.mark.parametrize("form", ["csv", "frame"])
@pytest.mark.parametrize(
    "columns",
    [
        "Handle Title Type Status sku",
        "sku Price Type Status Handle",
        "Title Type Status sku",
        "sku Type Title Status",
        "Range Handle Type Status sku",
    ],
)
def test_variants_are_refused_until_they_are_filled_down(save, columns, form):
    table = export(columns.split())
    items = save("products.csv", as_csv(table)) if form == "csv" else pa.concat_tables([table[:5], table[5:]])
    with pytest.raises(freqpairs.UsageError, match="Give fill_down 'Type' fill_down 'Status'"):
        partners(BASKETS, items=items)
    with pytest.raises(freqpairs.UsageError, match="'Status' is filled only on the first row of each product"):
        partners(BASKETS, items=items, fill_down="type")
    assert partners(BASKETS, items=items, fill_down=["type", "Status"]) == ALLOWED


def test_fill_down_reaches_both_tables_across_blocks(save, source, backend):
    items = save("products.csv", as_csv(export(["Handle", "Type", "Status", "sku"])))
    orders = save("orders.csv", "order,sku\n1" + "".join(f",{sku}\n" for sku in SKUS))
    options = {"basket_col": "order", "fill_down": ["order", "Type", "Status"], "task_memory": "2k", "partitions": 2}
    assert partners(source(orders), items=items, **options) == ALLOWED


def test_with_no_column_for_the_product_a_cell_takes_the_value_above():
    items = pa.table({"id": [*"abcd"], "aisle": ["x", None, "y", None]})
    result = freqpairs.mine([["b", "d"]], items=items, item_level="aisle", fill_down="aisle", min_count=1)
    assert result.pairs.select([0, 1]).to_pylist() == [{"item_a": "x", "item_b": "y"}]
    with pytest.raises(freqpairs.UsageError, match="no column 'isle'"):
        freqpairs.mine([["b", "d"]], items=items, item_level="aisle", fill_down="isle", min_count=1)


@pytest.mark.parametrize(
    "catalogue",
    [
        "id,aisle,brand\na,x,p\nb,x,\nc,y,\nd,y,q\ne,z,p\nf,z,\n",
        "id,name,brand\na,A,p\nb,,\nc,C,q\nd,D,q\ne,E,p\nf,,\ng,G,p\n",
        "id,brand\na,p\nb,\nc,q\nd,\n",
        "handle,brand,id\nx,p,a\nx,,\ny,q,b\ny,,\n",
    ],
)
def test_values_that_are_only_unknown_are_not_refused(save, catalogue):
    options = {"item_col": "id", "different": "brand", "min_count": 1, "rank_by": "confidence"}
    result = freqpairs.recommend(pa.table({"id": [["a", "b"]]}), items=save("i.csv", catalogue), **options)
    assert result.recommendations["partner"].to_pylist() == ["b", "a"]


@pytest.mark.parametrize("option", ["different", "same", "item_level"])
@pytest.mark.parametrize(("other", "difference"), [("tea", "letter case"), ("Tea.", "a full stop")])
def test_categories_that_look_alike_get_a_note(option, other, difference):
    items = pa.table({"id": [1, 2], "aisle": ["Tea", other]})
    notices = freqpairs.recommend([[1, 2]], items=items, min_count=1, **{option: "aisle"}).summary.notices
    assert sum(f"differ only by {difference}, such as 'Tea' and '{other}'" in each for each in notices) == 1


@pytest.mark.parametrize(("other", "notes"), [("Active", 1), ("active.", 1), ("Draft", 0), (None, 0)])
def test_values_that_look_like_the_one_in_a_condition_get_a_note(other, notes):
    items = pa.table({"id": [1, 2, 3], "status": ["active", "draft", other], "stock": [1, 1, 1]})
    result = freqpairs.recommend([[1, 2]], items=items, min_count=1, partner_where="status = 'active' and stock > 0")
    assert sum("column 'status' differ only by" in each for each in result.summary.notices) == notes


def test_an_empty_catalogue_is_blamed_and_not_the_input(save):
    orders = pa.table({"order": [1], "sku": ["a"]})
    with pytest.raises(freqpairs.UsageError, match=r"i\.csv is empty"):
        partners(orders, basket_col="order", items=save("i.csv", ""), fill_down="Type")


@pytest.mark.parametrize("other", [[[1], None], [{"a": 1}, None], [object(), 1], [None, None], [b"\xff", None]])
def test_other_columns_may_hold_anything(other):
    items = pd.DataFrame({"id": [1, 2], "other": other, "aisle": pd.Categorical(["x", None])})
    result = freqpairs.recommend([[1, 2]], items=items, min_count=1, different="aisle", rank_by="confidence")
    assert result.summary.pairs == 2


def test_other_fields_of_json_may_hold_anything(save):
    items = save("i.jsonl", '{"id": 1, "other": 1, "aisle": "x"}\n{"id": 2, "other": {"a": [1]}}\n')
    result = freqpairs.recommend([[1, 2]], items=items, min_count=1, different="aisle", rank_by="confidence")
    assert result.summary.pairs == 2


def test_a_spark_frame_as_the_catalogue(spark):
    table = export(["Handle", "Type", "Status", "sku"])
    items = spark.createDataFrame([tuple(row.values()) for row in table.to_pylist()], table.column_names)
    baskets = spark.createDataFrame([(list(SKUS),)], ["sku"])
    assert partners(baskets, items=items, fill_down=["Type", "Status"]) == ALLOWED
