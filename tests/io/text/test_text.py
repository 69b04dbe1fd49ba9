"""Text as people save it gives the pairs of the clean file, or a message that names the cause."""

import bz2
import gzip

import pyarrow as pa
import pytest

from freqpairs import limits
from tests import naive

PAIRS = {("crème", "whole milk"): 2, ("crème", "tea"): 1, ("tea", "whole milk"): 1}
LINES = "crème,whole milk\nwhole milk,tea,crème\ntea\n"
TABLE = "order,item\n1,crème\n1,whole milk\n2,whole milk\n2,tea\n2,crème\n3,tea\n"
COLUMNS = "--basket-col", "order", "--item-col", "item"


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


LINE_FILES = {
    "semicolons.csv": (LINES.replace(",", ";"),),
    "tabs-and-old-mac.txt": (LINES.replace(",", "\t").replace("\n", "\r"),),
    "bars-unended.dat": (LINES.replace(",", " | ").rstrip(),),
    "padded.csv": ("\ufeffcrème,whole milk,\r\n,,\r\nwhole milk,tea,crème\r\ntea,,\r\n",),
    "quoted.csv": ('"crème", "whole milk"\n\n"whole milk" ,tea,"cre\u0300me"\n"tea",""\n',),
    "quoted-words.txt": ('crème "whole milk"\n"whole milk" tea  crème\ntea\n',),
    "spmf.txt": ("@CONVERTED_FROM_TEXT\n@ITEM=1=a; b\n@ITEM=2=c; d\n@ITEM=3=e; f\n" + LINES,),
    "hint.csv": ("sep=;\n" + LINES.replace(",", ";"),),
    "header.csv": ("first,second,third\n" + LINES, "--skip-lines", "1"),
    "_odd [1] {a,b} 12:00 %20.csv.gz": (gzip.compress(LINES.encode()),),
    "b.csv.bz2": (bz2.compress(LINES.encode()),),
    "b.csv.zst": (zstd(LINES),),
    "unicode.txt": (LINES.encode("utf-16"), "--encoding", "utf-16"),
    "cases.csv": (LINES.replace("crème,", "CRÈME,"), "--ignore-case"),
}
TABLE_FILES = {
    "title.csv": ("Orders, March\n\n;\n Order ;ITEM\n" + TABLE.replace(",", ";").partition("\n")[2] + ";\n  \n",),
    "joined.csv": ("Report\n" + TABLE.replace("2,tea\n", "2,tea\nReport\n\ufeffORDER,Item\n"),),
    "quoted.csv": ("".join('"' + line.replace(",", '","') + '"\r\n' for line in TABLE.splitlines()),),
    "keys-padded.tsv": (TABLE.replace(",", "\t").replace("2\ttea", "\0 2\xa0\t tea "),),
    "trailing.csv": ("order,item\n" + TABLE.partition("\n")[2].replace("\n", ",\n"),),
    "excel.csv": (TABLE.encode("cp1252"), "--encoding", "windows-1252"),
}


@pytest.mark.parametrize("name", LINE_FILES)
def test_basket_lines(cli, save, name):
    content, *options = LINE_FILES[name]
    run = cli("mine", save(name, content), "--min-count", 1, *options)
    assert (run.pairs, run.summary["baskets"]) == (PAIRS, 3)


@pytest.mark.parametrize("name", TABLE_FILES)
def test_order_lines(cli, save, name):
    content, *options = TABLE_FILES[name]
    run = cli("mine", save(name, content), *COLUMNS, "--min-count", 1, *options)
    assert (run.pairs, run.summary["baskets"]) == (PAIRS, 3)


def test_files_that_differ_in_columns_and_separator(cli, save):
    save("days/1.csv", "order,item\n1,crème\n2,tea\n")
    for number in range(2, 12):  # more than the driver looks at
        save(f"days/{number}.csv", "order,item\n")
    save("days/empty.csv", "")
    save("days/_SUCCESS", "")
    folder = save("days/z.csv", "Item;price;Order\nwhole milk;1,5;1\nwhole milk;2;2\ncrème;3;2\n").parent
    assert cli("mine", folder, *COLUMNS, "--min-count", 1).pairs == PAIRS
    assert cli("mine", folder / "[1z].csv", folder / "1.csv", *COLUMNS, "--min-count", 1).pairs == PAIRS


def test_remote_files_of_one_size_are_told_apart(cli, save):
    for shop, line in {"a b": "1 2\n", "c": "3 4\n", "d": "5 66\n"}.items():
        folder = save(f"in/shop={shop}/b.dat", line).parents[1]
    rows = cli("mine", f"viewfs://elsewhere{folder}", "--top", 1, "--segment-col", "shop").rows
    assert sorted((row["shop"], row["item_a"]) for row in rows) == [("a b", "1"), ("c", "3"), ("d", "5")]


def test_any_white_space_separates_items(cli, save):
    path = save("b.dat", "é b\né\xa0b\né\u3000b\n\u2003é \u202fb\n")
    assert cli("mine", path, "--min-count", 1).pairs == {("b", "é"): 4}


def test_text_is_text(cli, save):
    run = cli(
        "mine",
        save("b.tsv", "1\t7\n1\t007\n1\tNA\n01\t7\n"),
        "--no-header",
        "--basket-col",
        1,
        "--item-col",
        2,
        "--top",
        9,
    )
    assert run.pairs == {("007", "7"): 1, ("007", "NA"): 1, ("7", "NA"): 1}
    assert run.summary["input"]["separator"] == "tab"


@pytest.mark.parametrize(
    ("row", "options", "item"),
    [
        ('"12"" pan, ""x"""', [], '12" pan, "x"'),
        ('12" pan', [], '12" pan'),
        ('"C:\\"', [], "C:\\"),
        ('"two\r\nlines"', [], "two\nlines"),
        (r'"12\" pan \\"', ["--quoting", "backslash"], '12" pan \\'),
        ('"Best" tea', ["--quoting", "none"], '"Best" tea'),
    ],
)
def test_quotes(cli, save, row, options, item):
    table = save("t.csv", f"order,item\n1,{row}\n1,zz\n")
    assert cli("mine", table, *COLUMNS, "--top", 5, *options).pairs == {(item, "zz"): 1}
    assert cli("mine", save("b.csv", f"{row},zz\nzz\n"), "--top", 5, *options).pairs == {(item, "zz"): 1}


@pytest.mark.parametrize("place", ["", "viewfs://elsewhere"])
@pytest.mark.parametrize(("line_break", "encoding"), [(" ", "utf-8"), ("\n1,x\n\n", "utf-8"), ("\n", "utf-16")])
def test_files_are_cut_only_between_records(cli, save, place, line_break, encoding):
    baskets = [[f"é{line_break}{item}" for item in basket] for basket in naive.random_baskets(5, count=80)]
    rows = "".join(f'{key},"{item}"\r\n' for key, basket in enumerate(baskets) for item in basket)
    path = save("my rows [1].csv", f"Title\r\norder,item\r\n{rows}".encode(encoding))
    tuning = "--partitions", 4, "--task-memory", "16k", "--encoding", encoding
    assert cli("mine", f"{place}{path}", *COLUMNS, "--min-count", 2, *tuning).pairs == naive.pair_counts(baskets, 2)


def test_a_cut_inside_the_title_loses_no_row_and_adds_none(cli, save):
    title = "x,y\nx,z\n" * 20
    assert cli("mine", save("t.csv", title + TABLE), *COLUMNS, "--min-count", 1, "--partitions", 4).pairs == PAIRS
    assert cli("mine", save("b.csv", title + LINES), "--skip-lines", 40, "--top", 9, "--partitions", 4).pairs == PAIRS


def test_lines_on_another_filesystem(cli, save):
    save("in/day=1/a+b 100%.txt.gz", gzip.compress(LINES.encode()))
    folder = save("in/day=2/b.txt", LINES.replace("\n", "\r")).parent.parent
    assert cli("mine", f"viewfs://elsewhere{folder}", "--min-count", 1).pairs == {
        pair: 2 * n for pair, n in PAIRS.items()
    }


REFUSED = {
    "latin.csv": (LINES.encode("latin1"), [], "--encoding"),
    "late-latin.dat": (b"a b\n" * 300_000 + b"cr\xe8me a\n", [], "--encoding"),
    "no-mark.txt": ("a b\nc d\n".encode("utf-16-le"), [], "utf-16-le"),
    "marked.csv": ("\ufeffa,b\n", ["--encoding", "cp1252"], "UTF-8"),
    "table.csv": (TABLE, [], "--basket-col", "--one-hot", "--lines", "'order', 'item'"),
    "titled-table.txt": ("Orders\n\n" + TABLE.replace(",", "\t"), [], "--basket-col"),
    "short-header.csv": ("order,item\n" + TABLE.partition("\n")[2].replace("\n", ",\n"), [], "--basket-col"),
    "widened.csv": (TABLE + "order,item,price\n4,tea,1\n", COLUMNS, "3 fields instead of 2"),
    "titled.csv": ("Baskets, March\n\n" + LINES, [], "--skip-lines 2", "--lines"),
    "comment.dat": ("# made by hand\n1 2\n2 3\n1 3\n", [], "--skip-lines 1"),
    "numbered.csv": ("Item 1,Item 2,Item 3\n" + LINES, [], "--skip-lines 1"),
    "pandas.csv": (",0,1,2\n0,a,b,\n1,b,c,a\n2,a,,\n", [], "index=False"),
    "mixed.txt": ("1 2 3\n" * 100 + "4,5\n", [], "--separator"),
    "late-commas.txt": ("1\n" * 3000 + "4,5\n", [], "--separator"),
    "wide.csv": (TABLE + "4,nuts, salted\n", COLUMNS, "4,nuts, salted", "--skip-bad-rows"),
    "short.csv": (TABLE + "4", COLUMNS, "1 field instead of 2", "--skip-bad-rows"),
    "stray.csv": (TABLE + '4,"pan\n5,tea\n6,"pot\n', COLUMNS, '4,"pan', "stray quote"),
    "unclosed.csv": (LINES + 'a,"b\nc\n', [], 'a,"b', "stray quote"),
    "reordered.csv": (TABLE + "item,order\ntea,4\n", COLUMNS, "another order"),
    "twice.csv": ("order,item,item\n1,a,b\n", COLUMNS, "2 columns named"),
    "other.csv": ("order,product\n1,a\n", COLUMNS, "'product'"),
    "cut.dat.gz": (gzip.compress(naive.as_lines(naive.random_baskets(1)).encode())[:-200], [], "cut short"),
    "book.xlsx": (b"PK\x03\x04", [], "as a workbook"),
    "book.csv": (b"PK\x03\x04\xff", [], "--format xlsx"),
    "packed.dat": (gzip.compress(b"a b\n"), [], ".gz"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_refusals_name_the_file_and_the_cause(cli, save, name):
    content, options, *words = REFUSED[name]
    cli("mine", save(name, content), "--min-count", 1, *options).refused(name, *words)


def test_many_long_quoted_items(cli, save):
    path = save("b.csv", '"a rather long product name",another rather long name\n' * 40_000)
    assert list(cli("mine", path, "--lines", "--top", 9).pairs.values()) == [40_000]


def test_bad_rows_are_skipped_and_counted(cli, save):
    path = save("b.csv", TABLE.replace("2,tea\n", '2,"pan\n2,tea\n2,nuts, salted\n2\n2,"pot\n'))
    run = cli("mine", path, *COLUMNS, "--min-count", 1, "--skip-bad-rows", "--partitions", 3)
    assert (run.pairs, run.summary["left_out"]) == (PAIRS, {"bad_rows": 4})
    assert "4 broken rows" in run.err


def test_a_table_can_be_read_as_lines(cli, save):
    assert cli("mine", save("b.csv", "a,b\nc,d\n"), "--lines", "--top", 5).pairs == {("a", "b"): 1, ("c", "d"): 1}


def test_notices(cli, save):
    twins = cli("mine", save("b.csv", "Tea,jam\ntea,jam,egg\n"), "--min-count", 1, "--partitions", 3)
    assert "'Tea' and 'tea'" in twins.err
    assert "--ignore-case" in twins.summary["notices"][0]
    assert r"'a b' and 'a\xa0b'" in cli("mine", save("nbsp.csv", "a b,c\na\xa0b,c\n"), "--min-count", 1).err
    assert "has the key 'NA'" in cli("mine", save("r.csv", "order,item\nNA,a\nNA,b\n1,a\n"), *COLUMNS, "--top", 1).err
    assert "--exclude-item" in cli("mine", save("r.csv", "a,NA\nb,NA\n"), "--top", 1).err
    assert "--separator" in cli("mine", save("spaces.csv", "a b\nc d\n"), "--min-count", 1).err


def test_filters_are_counted(cli, save):
    path = save("b.dat", "a b NONE\nNONE\n\nbot a b c\na b\n")
    run = cli("mine", path, "--min-count", 1, "--exclude-item", "NONE", "--max-basket-size", 3)
    assert (run.pairs, run.summary["baskets"], run.summary["items"]) == ({("a", "b"): 2}, 2, 2)
    assert run.summary["left_out"] == {"blank_lines": 1, "empty_baskets": 1, "excluded_items": 2, "large_baskets": 1}


def test_limits(cli, save):
    cli("mine", save("line.dat", b"x" * (limits.LINE_BYTES + 9)), "--top", 1).refused("line.dat", "limit")
    cli("mine", save("b.dat", naive.as_lines([range(limits.BASKET_ITEMS + 1)])), "--top", 1).refused(
        "--max-basket-size"
    )
    many = save("f.dat", naive.as_lines([range(limits.BASKET_FREQUENT_ITEMS + 1)]))
    cli("mine", many, "--min-count", 1).refused("frequent items", "--max-basket-size")


def test_missing_empty_and_mixed_input(cli, save, tmp_path):
    cli("mine", tmp_path / "nowhere.csv", "--top", 1).refused("nowhere.csv", "does not exist")
    cli("mine", tmp_path / "*.tsv", "--top", 1).refused("matches no file")
    cli("mine", save("in/blank.dat", " \n\n"), "--top", 1).refused("no baskets")
    cli("mine", save("header.csv", "order,item\n"), *COLUMNS, "--top", 1).refused("no baskets")
    cli("mine", save("in/README.md", "About this").parent, "--top", 1).refused("README.md", "glob")
    cli("mine", save("a.csv", LINES), save("b.csv", "a;b\n"), save("c.csv", LINES), "--top", 1).refused(
        "b.csv", "--separator"
    )
    cli("mine", save("delta/_delta_log/0.json", "{}").parent.parent, "--top", 1).refused("--format delta")
    cli("mine", save("delta/day=1/0.parquet", "").parent, "--top", 1).refused("--format delta")
    cli("mine", tmp_path / "data[1.csv", "--top", 1).refused("data[1.csv")
