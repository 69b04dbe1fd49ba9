import gzip
import json
from decimal import Decimal

import pytest

from freqpairs.io.typed import json_files

ITEMS = "--item-col", "items", "--min-count", "1"
AB = '{"items": ["a", "b"]}\n'
MANY = json_files.SAMPLE_OBJECTS + 1
BIG = 2**63

CASES = {
    "whole numbers": ('{"items": [1, 9007199254740993]}', {(1, 9007199254740993): 1}),
    "fractions": ('{"items": [1, 2]}\n{"items": [1.0, 2.5]}', {(1, 2): 1, (1, 2.5): 1}),
    "huge numbers": (f'{{"items": [{BIG}, {BIG + 1}]}}', {(Decimal(BIG), Decimal(BIG + 1)): 1}),
    "numbers beyond decimals": (f'{{"items": [{10**40}, {10**40 + 1}]}}', {(str(10**40), str(10**40 + 1)): 1}),
    "mixed": ('{"items": [7, "007"]}\n{"items": [true, [1, "x"]]}', {("007", "7"): 1, ('[1,"x"]', "true"): 1}),
    "dates stay text": ('{"items": ["2024-03-01", "2024-03-01 00:00:00"]}', {("2024-03-01", "2024-03-01 00:00:00"): 1}),
    "late text": ('{"items": [1, 2]}\n' * MANY + '{"items": [1, "x"]}', {("1", "2"): MANY, ("1", "x"): 1}),
    "late huge number": ('{"items": [1, 2]}\n' * MANY + f'{{"items": [1, {BIG}]}}', {(1, 2): MANY, (1, BIG): 1}),
    "late column": ('{"id": 1}\n' * MANY + AB, {("a", "b"): 1}),
    "late elements": ('{"items": []}\n' * MANY + AB, {("a", "b"): 1}),
    "late values": ('{"items": null}\n' * MANY + AB, {("a", "b"): 1}),
    "nulls": (AB + '{"items": null}\n{}\n\n{"items": ["a", null, "", "b"]}\n', {("a", "b"): 2}),
    "other columns of mixed types": ('{"x": 1, "items": ["a", "b"]}\n{"x": {}, "items": ["b", "a"]}', {("a", "b"): 2}),
    "array": (f"[{AB},{AB}]", {("a", "b"): 2}),
    "an array a line": (f"[{AB.strip()}]\n[{AB.strip()}, {AB.strip()}]", {("a", "b"): 3}),
    "pretty array": (json.dumps([{"items": ["a", "b"]}] * 3, indent=2), {("a", "b"): 3}),
    "marks in text": (json.dumps([{"items": ['"}],', "é\\"]}] * 50, ensure_ascii=False), {('"}],', "é\\"): 50}),
    "null in an array": (f"[null, {AB}, null]", {("a", "b"): 1}),
    "pretty objects": (json.dumps({"items": ["a", "b"]}, indent=2) * 2, {("a", "b"): 2}),
    "wrapped objects": ('{"id": 1,\n "items": [1, "b"]}\n' * 2, {("1", "b"): 2}),
    "joined lines": (AB.strip() + AB, {("a", "b"): 2}),
    "byte-order marks and Windows line ends": (("\ufeff" + AB.replace("\n", "\r\n")) * 2, {("a", "b"): 2}),
    "null lines": (f"[]\nnull\n{AB}null\n", {("a", "b"): 1}),
    "half a character": ('{"items": ["a", "\\ud83d"], "\\ud83d": 1}', {("\\ud83d", "a"): 1}),
    "escapes": ('{"items": ["\\u00e9\\n", "\u2028"]}', {("é\n", "\u2028"): 1}),
}


@pytest.mark.parametrize("case", CASES)
def test_values_keep_their_type_in_any_form_of_file(cli, save, case):
    text, expected = CASES[case]
    run = cli("mine", save("b.json", text), *ITEMS)
    assert (run.pairs, run.summary["backend"]) == (expected, "local")
    assert cli("mine", save("b.jsonl", text), *ITEMS, "--task-memory", "8k", "--partitions", 3).pairs == expected
    assert cli("mine", save("b.json.gz", gzip.compress(text.encode())), *ITEMS).pairs == expected


@pytest.mark.parametrize("case", ["late text", "pretty array"])
def test_on_a_remote_filesystem(cli, save, case):
    text, expected = CASES[case]
    assert cli("mine", f"viewfs://elsewhere{save('b.json', text)}", *ITEMS, "--partitions", 2).pairs == expected


def test_nested_paths_and_fields_that_come_late(cli, save):
    early = {"head": {"id": 1}, "lines": [{"sku": "a", "n": 1}, None, {"sku": "b"}], "flag": None}
    late = {"head": {"id": 2, "paid": True}, "lines": [{"sku": "c"}, {"sku": "d", "n": "x"}], "flag": 5}
    path = save("b.json", f"{json.dumps(early)}\n" * MANY + json.dumps(late))
    options = "--item-col", "lines.sku", "--min-count", 1
    assert cli("mine", path, *options, "--basket-col", "head.id").pairs == {("a", "b"): 1, ("c", "d"): 1}
    for condition in "head.paid", "flag > 1":
        run = cli("mine", path, *options, "--where", condition)
        assert (run.pairs, run.summary["backend"]) == ({("c", "d"): 1}, "local")


@pytest.mark.parametrize(
    "line", ["nulls", "5", "{'items': []}", '{"items": ["a", ', "[INFO] started", '["x", "y"]', '{"items": [}']
)
@pytest.mark.parametrize("before", [0, 1, MANY])
def test_a_bad_line_is_refused_or_counted(cli, save, line, before):
    path = save("b.json", f"{AB * before}{line}\n{AB * 2}")
    cli("mine", path, *ITEMS).refused("b.json", "--skip-bad-rows")
    run = cli("mine", path, *ITEMS, "--skip-bad-rows")
    assert (run.pairs, run.summary["left_out"]) == ({("a", "b"): before + 2}, {"bad_rows": 1})


@pytest.mark.parametrize("end", ["", ",", ', {"items": ["a"]', ', {"items": ["a', ", 5]", ', "x}]', "}]", "] x"])
def test_a_broken_array_is_always_refused(cli, save, end):
    path = save("b.json", f"[{AB}, {AB}{end}")
    cli("mine", path, *ITEMS, "--skip-bad-rows").refused("b.json")


def test_a_file_that_lacks_the_items_is_refused_even_in_pieces(cli, save):
    save("in/a.json", AB)
    folder = save("in/b.json", '{"goods": ["c", "d"]}\n' * 100).parent
    cli("mine", folder, *ITEMS, "--partitions", 4).refused("b.json", "'items'")


def test_a_file_may_lack_a_column_that_is_null_in_it(cli, save):
    save("in/a.json", '{"items": ["a", "b"], "shop": "x"}')
    save("in/empty.json", "\n")
    folder = save("in/b.json", AB).parent
    assert cli("mine", folder, *ITEMS, "--where", "shop is null").pairs == {("a", "b"): 1}
    assert cli("mine", folder, *ITEMS, "--segment-col", "shop").rows[0]["pair_count"] == 1


def test_the_objects_inside_a_large_object_are_not_rows(cli, save):
    path = save("b.json", json.dumps({"orders": [{"items": ["a", "b"]}] * 40_000}, indent=1))
    cli("mine", path, *ITEMS).refused("no column 'items'", "'orders'")
