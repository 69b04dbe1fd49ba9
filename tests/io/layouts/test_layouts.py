"""Lists, one-hot tables and typed sources."""

import gzip

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import freqpairs
from tests import naive

PAIRS = {("jam", "tea"): 2, ("egg", "jam"): 1, ("egg", "tea"): 1}
BASKETS = naive.random_baskets(8, count=100)
ROWS = [(key, item) for key, basket in enumerate(BASKETS) for item in basket]
COLUMNS = "--basket-col", "order", "--item-col", "item"

ONE_HOT = {
    "plain": ("tea,jam,egg\n1,1,0\n1,1,1\n0,0,0\n",),
    "pandas": (",tea,jam,egg\n0,True,True,False\n1,True,True,True\n",),
    "floats": ("id,tea,jam,egg\nA,1.0,1.0,\nB,1.0,1.0,1.0\n", "--basket-col", "id"),
    "r-table": ('"tea" "jam" "egg"\n"1" TRUE TRUE NA\n"2" TRUE TRUE TRUE\n',),
    "sheet": ("Survey;;;\n;;;\ntea;jam;egg;total\nx;X;;2\nx;x;x;3\n", "--exclude-item", "total"),
}


@pytest.mark.parametrize("name", ONE_HOT)
def test_one_hot(cli, save, name):
    content, *options = ONE_HOT[name]
    run = cli("mine", save("b.csv", content), "--one-hot", "--min-count", 1, *options)
    assert (run.pairs, run.summary["baskets"]) == (PAIRS, 2)


def test_one_hot_ids_are_not_an_item(cli, save):
    cli("mine", save("b.csv", "id,tea\n1,1\n2,0\n"), "--one-hot", "--top", 1).refused("'id'", "'2'", "--basket-col")


def test_one_hot_dataframe(spark):
    frame = spark.createDataFrame([(True, 1, None), (True, 1, 1.0)], "tea boolean, `j.m` int, egg double")
    with freqpairs.mine(frame, one_hot=True, min_count=2) as result:
        assert [row[:3] for row in result.pairs.collect()] == [("j.m", "tea", 2)]


@pytest.mark.parametrize(
    "cells", [('"tea, jam"', '"jam,tea,,egg"'), ("\"['tea', 'jam']\"", '"[""jam"",""tea"",""\\u0065gg""]"')]
)
def test_a_list_in_a_cell(cli, save, cells):
    path = save("b.csv", "id,items\n1,{}\n2,{}\n3,\n".format(*cells))
    assert cli("mine", path, "--item-col", "items", "--item-separator", ",", "--min-count", 1).pairs == PAIRS


def test_lists_as_programs_print_them(cli, save):
    cells = ["{tea,jam}", '{tea,"jam",NULL}', "[tea, jam]", "('tea', 'jam')", "['tea' 'jam']", "['tea', nan, 'jam']"]
    path = save("b.tsv", "items\n" + "\n".join([*cells, "[new] tea, jam [x]", "['a, b', \"Ben's\"]"]))
    run = cli("mine", path, "--item-col", "items", "--item-separator", ",", "--min-count", 1)
    assert run.pairs == {("jam", "tea"): len(cells), ("[new] tea", "jam [x]"): 1, ("Ben's", "a, b"): 1}


@pytest.mark.parametrize(
    ("cells", "pairs"),
    [
        (["{a,b,NULL}", "[a, null, b]", "(a, b, nan)", "", "a,NULL"], {("a", "b"): 3, ("NULL", "a"): 1}),
        (["frozenset({'b', 'a'})", 'c("a", "b")', "(a,)"], {("a", "b"): 2}),
        (["['wait ... what', 'a']", "c(x), d(y)"], {("a", "wait ... what"): 1, ("c(x)", "d(y)"): 1}),
        (["[mug [red], a]", "['Nduja, Ben's]"], {("a", "mug [red]"): 1, ("'Nduja", "Ben's"): 1}),
    ],
)
def test_nulls_and_punctuation_in_printed_lists(cli, save, cells, pairs):
    path = save("b.tsv", "items\n" + "\n".join(cells))
    assert cli("mine", path, "--item-col", "items", "--item-separator", ",", "--min-count", 1).pairs == pairs


@pytest.mark.parametrize("cell", ["<ArrowStringArray>\n['a', 'b']\nLength: 2, dtype: str", "[  0 1 2 ... 997 998 999]"])
def test_an_abridged_array_is_refused(cli, save, cell):
    path = save("b.csv", f'id,items\n1,"{cell}"\n')
    cli("mine", path, "--item-col", "items", "--item-separator", " ", "--top", 1).refused("leave items out")


def test_a_printed_list_on_each_line(cli, save):
    path = save("b.txt", '["tea", "jam"]\n["jam", "tea", "egg"]\n')
    remedy = "--no-header --separator tab --item-col 1 --item-separator ,"
    cli("mine", path, "--top", 9).refused("b.txt", remedy)
    assert cli("mine", path, "--top", 9, *remedy.split()).pairs == PAIRS


def test_a_condition_on_a_one_hot_column_keeps_its_item(cli, save):
    assert cli("mine", save("b.csv", ONE_HOT["plain"][0]), "--one-hot", "--top", 9, "--where", "tea = 1").pairs == PAIRS


def test_parquet_files_that_differ(cli, tmp_path):
    (tmp_path / "in").mkdir()
    seen = pa.array([1, 2], pa.timestamp("ns"))
    pq.write_table(pa.table({"order": [1, 1], "item": [5, 6], "seen": seen}), tmp_path / "in/1.parquet")
    assert cli("mine", tmp_path / "in", *COLUMNS, "--top", 1, "--where", "item > 0").pairs == {(5, 6): 1}
    pq.write_table(pa.table({"order": [2], "sku": [5]}), tmp_path / "in/2.parquet")
    cli("mine", tmp_path / "in", *COLUMNS, "--top", 1).refused("2.parquet", "'sku'")
    cli("mine", tmp_path / "in", *COLUMNS, "--top", 1, "--where", "order > 0").refused("2.parquet", "'sku'")


def test_parquet_with_uuids_and_integers_of_two_widths(cli, tmp_path):
    (tmp_path / "in").mkdir()
    orders = pa.array([bytes(16)], pa.uuid())
    for item, kind in [(5, "int32"), (2**40, "int64")]:
        pq.write_table(pa.table({"order": orders, "item": pa.array([item], kind)}), tmp_path / f"in/{kind}.parquet")
    assert cli("mine", tmp_path / "in", *COLUMNS, "--top", 1).pairs == {(5, 2**40): 1}


def test_parquet_files_with_other_types_are_refused(cli, tmp_path):
    (tmp_path / "in").mkdir()
    for item in (5, 6.0):
        pq.write_table(pa.table({"order": [1], "item": [item]}), tmp_path / f"in/{item}.parquet")
    cli("mine", tmp_path / "in", *COLUMNS, "--top", 1).refused(
        "int64 in", "5.parquet", "double in", "6.0.parquet", "one type"
    )


def test_text_is_not_taken_for_a_list(cli, save):
    cli("mine", save("b.csv", "id,items\n1,a b\n"), "--item-col", "items", "--top", 1).refused(
        "--item-separator", "--basket-col"
    )


@pytest.mark.parametrize(
    ("format", "place"), [("parquet", ""), ("parquet", "viewfs://elsewhere"), ("orc", ""), ("json", "")]
)
def test_typed_files(cli, spark, tmp_path, format, place):
    spark.createDataFrame(ROWS, "Order long, Item long").repartition(3).write.format(format).save(str(tmp_path / "in"))
    assert cli("mine", f"{place}{tmp_path}/in", *COLUMNS, "--min-count", 2).pairs == naive.pair_counts(BASKETS, 2)


@pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.dictionary(pa.int8(), pa.string())])
def test_parquet_text_in_row_groups(cli, tmp_path, kind):
    items = pa.array([f"i{item}" for _, item in ROWS] + [None, ""]).cast(kind)
    pq.write_table(
        pa.table({"item": items, "order": [f"o{key}" for key, _ in ROWS] + ["o1"] * 2}), tmp_path / "_b.parquet", 100
    )
    run = cli("mine", tmp_path / "_b.parquet", *COLUMNS, "--min-count", 2, "--task-memory", "8k")
    assert run.pairs == naive.pair_counts(naive.as_text(BASKETS), 2)


def test_parquet_lists(cli, tmp_path):
    pq.write_table(pa.table({"items": [*BASKETS, None, [], [None]]}), tmp_path / "b.parquet", 30)
    run = cli("mine", tmp_path / "b.parquet", "--item-col", "items", "--min-count", 2, "--task-memory", "8k")
    assert (run.pairs, run.summary["baskets"]) == (naive.pair_counts(BASKETS, 2), len(BASKETS))


def test_json_with_structs_and_bad_lines(cli, save):
    lines = '{"lines":[{"sku":"tea"},{"sku":"jam"}]}\n{"lines":[{"sku":"tea"},{"sku":"jam"},{"sku":"egg"}]}\n'
    lines += '{"lines": [oops\n'
    path, options = save("b.jsonl", lines), ("--item-col", "lines.sku", "--min-count", 1)
    cli("mine", path, *options).refused("b.jsonl", "[oops", "--skip-bad-rows")
    run = cli("mine", path, *options, "--skip-bad-rows")
    assert (run.pairs, run.summary["left_out"]) == (PAIRS, {"bad_rows": 1})
    cli("mine", path, "--item-col", "lines", "--top", 1, "--skip-bad-rows").refused("lines.sku")


def test_a_json_array_over_many_lines(cli, save):
    path = save("b.json", '[\n {"items": ["tea", "jam"]},\n {"items":\n  ["tea", "jam", "egg"]}\n]\n')
    assert cli("mine", path, "--min-count", 1).pairs == PAIRS
    assert cli("mine", path, "--min-count", 1, "--read-option", "multiLine=true").pairs == PAIRS


@pytest.mark.parametrize("joint", ["", ", "])
def test_json_values_after_the_first_on_a_line_are_not_lost(cli, save, joint):
    first, second = '{"lines":[{"sku":"tea"},{"sku":"jam"}],"note":"}{"}', '{"lines":[{"sku":"egg"}]}'
    options = "--item-col", "lines.sku", "--min-count", 1
    crowded = save("b.jsonl", f"{first}\n{first}{joint}{second}\n")
    run = cli("mine", crowded, *options)
    assert (run.pairs, run.summary["baskets"], run.summary["items"]) == ({("jam", "tea"): 2}, 3, 3)
    assert cli("mine", save("b.jsonl", f"{first}{joint}\n[{first},{second}]"), *options).pairs == {("jam", "tea"): 2}


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_nanosecond_timestamps_are_timestamps(cli, tmp_path, zone):
    days = pa.array([0, 0, 40 * 86_400 * 10**9, 40 * 86_400 * 10**9], pa.timestamp("ns", zone))
    seen = pa.array([1, 1, 2, 2], pa.timestamp("ns", zone))
    pq.write_table(pa.table({"the day": days, "seen": seen, "item": [5, 6, 7, 8]}), tmp_path / "b.parquet")
    mine = "mine", tmp_path / "b.parquet", "--item-col", "item", "--top", 9, "--basket-col"
    assert cli(*mine, "the day", "--where", "`the day` > '1970-02-01' and seen < '1971-01-01'").pairs == {(7, 8): 1}
    rows = cli(*mine, "the day", "--segment-col", "the day").rows
    assert {row["the day"].strftime("%F %T") for row in rows} == {"1970-01-01 00:00:00", "1970-02-10 00:00:00"}
    cli(*mine, "seen").refused("'seen'", "microseconds")


def test_damaged_typed_files(cli, save):
    cli("mine", save("b.parquet", b"PAR1 cut"), *COLUMNS, "--top", 1).refused("b.parquet")
    cli("mine", save("b.orc", b"ORC cut"), *COLUMNS, "--top", 1).refused("b.orc")
    lines = "".join(f'{{"order":{key},"item":{item}}}\n' for key, item in ROWS)
    cli("mine", save("b.json.gz", gzip.compress(lines.encode())[:-99]), *COLUMNS, "--top", 1).refused("b.json.gz")
    hidden = save("_b.json.gz", gzip.compress(lines.encode()))
    cli("mine", f"viewfs://elsewhere{hidden}", *COLUMNS, "--top", 1).refused("_b.json.gz", "Rename")


def test_catalog_tables(cli, spark):
    frame = spark.createDataFrame(ROWS, "order long, item long")
    frame.selectExpr("*", "order % 2 odd").write.partitionBy("odd").saveAsTable("lines")
    run = cli("mine", "--table", "lines", *COLUMNS, "--min-count", 2, "--where", "odd = 0 and order < 50")
    assert run.pairs == naive.pair_counts(BASKETS[:50:2], 2)
    cli("mine", "--table", "absent", *COLUMNS, "--top", 1).refused("absent")
    cli("mine", "--table", "lines", "--top", 1).refused("'order', 'item'", "--basket-col")


def test_another_source_and_its_credentials(cli, spark, tmp_path):
    spark._jvm.System.setProperty("derby.stream.error.file", str(tmp_path / "derby.log"))
    url = "jdbc:derby:memory:orders;create=true;password=hunter2"
    spark.createDataFrame(ROWS, "order long, item long").coalesce(1).write.jdbc(url, "lines")
    source = "--format", "jdbc", "--read-option", f"url={url}", "--read-option", "password=hunter2"
    run = cli("mine", *source, "--read-option", "dbtable=lines", *COLUMNS, "--min-count", 2, "--where", "item >= 0")
    assert run.pairs == naive.pair_counts(BASKETS, 2)
    failed = cli("mine", *source, "--read-option", "dbtable=hunter2", *COLUMNS, "--top", 1)
    unknown = cli("mine", "nofs://me:hunter2@bucket/x?token=hunter2", "--top", 1)
    assert failed.status and unknown.status == 2
    assert "hunter2" not in str(run.summary) + run.err + failed.err + unknown.err
    cli("mine", "x", "--format", "nonesuch", "--top", 1).refused("nonesuch")
