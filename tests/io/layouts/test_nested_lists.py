"""The items of a list inside a list are the basket's too."""

import pyarrow as pa
import pytest

import freqpairs
from tests.io.formats import pairs_of


def items_of(cell, separator):
    table = pa.table({"cart": [1, 1], "items": [cell, "~"]})
    result = freqpairs.mine(table, basket_col="cart", item_col="items", item_separator=separator, min_count=1)
    return sorted(item for item, other in pairs_of(result) if other == "~")


@pytest.mark.parametrize(
    ("cell", "separator", "items"),
    [
        ("[bun, [ham, egg]]", ",", ["bun", "egg", "ham"]),
        ("[[egg], [ham, [bun]], []]", ",", ["bun", "egg", "ham"]),
        ("[Fresh Salsa (Mild), [Black Beans, Rice]]", ",", ["Black Beans", "Fresh Salsa (Mild)", "Rice"]),
        ("bun, [ham, egg]", ",", ["bun", "egg", "ham"]),
        ("[ham|egg]|[bun|fig]", "|", ["bun", "egg", "fig", "ham"]),
        ("{{a,b},{c,NULL}}", ",", ["a", "b", "c"]),
        ("""[['a, [b]', "it's"], ['c']]""", ",", ["a, [b]", "c", "it's"]),
        ('[["a","b"],["c",null]]', ",", ["a", "b", "c"]),
        ("[('a', 'b'), ('c',)]", ",", ["a", "b", "c"]),
        ("[[1 2]\n [3 4]]", " ", ["1", "2", "3", "4"]),
        ("[['a' 'b']\n ['c' 'd']]", ",", ["a", "b", "c", "d"]),
        ("[a, [b [red], c]]", ",", ["a", "b [red]", "c"]),
        ("[[new] a, b]", ",", ["[new] a", "b"]),
        ("a, [new], (old)", ",", ["(old)", "[new]", "a"]),
    ],
)
def test_a_cell_of_text(cell, separator, items):
    assert items_of(cell, separator) == items


@pytest.mark.parametrize("cell", ['[{"sku": "a", "n": 1}, {"sku": "b", "n": 2}]', "[('tea', 2), ('jam', 1)]"])
def test_records_are_refused(cell):
    with pytest.raises(freqpairs.UsageError, match="list of records"):
        items_of(cell, ",")


def test_a_typed_column():
    table = pa.table({"items": [[["x"]], [["a"], None, ["b", "c"]], None, [[], ["a", "b"]]]}).slice(1)
    assert pairs_of(freqpairs.mine(table, min_count=1)) == {("a", "b"): 2, ("a", "c"): 1, ("b", "c"): 1}
