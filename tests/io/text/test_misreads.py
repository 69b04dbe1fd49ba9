"""Files that are not a basket a line are refused with a remedy that works, and real baskets pass."""

import contextlib
import pickle
import random
import shlex
import sqlite3
import sys
import uuid

import pytest

from freqpairs.errors import UsageError
from freqpairs.io.text.misreads import refuse_misread
from freqpairs.options import Options
from tests import naive

WORDS = ["tea", "jam", "bun", "egg", "ham", "fig", "oil", "rye"]
NUMBERS = [str(number) for number in range(1, 9)]
IDS = {
    "count": str,
    "receipt": lambda row: str(536_365 + 3 * row + row % 2),
    "textbook": lambda row: f"T{row + 1}00",
    "uuid": lambda row: str(uuid.UUID(int=random.Random(row).getrandbits(128))),
    "shuffled": lambda row: str(random.Random(row).randrange(10**7, 10**8)),
}
TIMES = [
    "2026-03-{day:02} 10:{minute:02}:00",
    "2026-03-{day:02}T10:{minute:02}:00.277Z",
    "{day}/3/2026 9:{minute:02}",
    "{day:02}.03.2026",
    "{day}-Mar-26",
    "202603{day:02}",
    "17723{day:02}{minute:03}",
    "17723{day:02}{minute:03}000",
]
SIZES = [5, 40, 3000]
SEPARATORS = [",", ";", "\t", " ", "::"]


def baskets(count, items=WORDS):
    chance = random.Random(count)
    return [chance.sample(items, 2 + row % 3) for row in range(count)]


def text(rows, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def fault(rows, separator=","):
    try:
        refuse_misread(text(rows, separator).splitlines()[:2000], separator, Options(), "b", all_rules=True)
    except UsageError as error:
        return str(error)
    return ""


@pytest.mark.parametrize("items", [WORDS, NUMBERS], ids=["words", "numbers"])
@pytest.mark.parametrize("count", SIZES)
class TestWrongLayouts:
    def test_an_id(self, count, items):
        for name, id_of in IDS.items():
            led = [[id_of(row), *basket] for row, basket in enumerate(baskets(count, items))]
            for separator in SEPARATORS:
                assert "--skip-cols 1" in fault(led, separator), name
            assert "--skip-cols 1" in fault([["id", "items"], *led]), name
            assert "--skip-cols 1" in fault([row + [""] * (5 - len(row)) for row in led]), name
            assert "the last cell" in fault([[*row[1:], row[0]] for row in led]), name

    def test_a_size(self, count, items):
        sized = [[len(basket), *basket] for basket in baskets(count, items)]
        assert "--skip-cols 1" in fault(sized, " ")
        assert "--skip-cols 3" in fault([[row, row, *cells] for row, cells in enumerate(sized)], " ")

    def test_a_log(self, count, items):
        events = [(row, item) for row, basket in enumerate(baskets(count, items)) for item in basket][:count]
        shuffled = random.Random(1).sample(events, count)
        for form in TIMES:
            rows = [[user, item, form.format(day=1 + user % 28, minute=user % 60)] for user, item in shuffled]
            for separator in SEPARATORS:
                for turn in range(3):
                    assert "--no-header" in fault([row[turn:] + row[:turn] for row in rows], separator), form
        assert "--no-header" in fault([[f"u{user}", item] for user, item in events])
        if count > 5:
            assert "--no-header" in fault(events, " ")
            assert "--no-header" in fault([[item, user, 1] for user, item in events])
        if count > 100:
            assert "--no-header" in fault([[f"u{user}", item] for user, item in shuffled])

    def test_a_pivot(self, count, items):
        for present, absent in [("123", "0"), ("12", ""), (["1.0", "2.0"], "0.0"), ("t", "?"), ("12", "NA")]:
            rows = [
                [present[row % len(present)] if item in basket else absent for item in items]
                for row, basket in enumerate(baskets(count, items))
            ]
            keyed = [["user", *items], *([100 + row, *cells] for row, cells in enumerate(rows))]
            for table in rows, [items, *rows], keyed, keyed[1:]:
                assert "--one-hot" in fault(table), (present, absent)
                assert "--one-hot" in fault(table, " " if absent else "\t"), (present, absent)

    def test_names_in_a_grid(self, count, items):
        rows = [[item * (item in basket) for item in items] for basket in baskets(count, items)]
        assert "--one-hot" in fault([items, *rows])
        assert "--one-hot" in fault([["id", *items], *([row, *cells] for row, cells in enumerate(rows))], ";")
        assert "--one-hot" in fault([[cell or "?" for cell in row] for row in rows])
        assert not fault(rows)  # with no header, the lines are right as they stand


def test_real_baskets_pass():
    chance = random.Random(0)
    long_tail = [sorted({int(chance.paretovariate(0.3)) for _ in range(chance.randrange(1, 30))}) for _ in range(500)]
    kinds = {
        "attributes": [[3 * place + chance.randrange(1, 3) for place in range(20)] for _ in range(500)],
        "named attributes": [[f"age={chance.randrange(70)}", f"sex={chance.choice('fm')}"] for _ in range(500)],
        "numbered as they come": [range(3 * row, 3 * row + 1 + row % 3) for row in range(500)],
        "sliding": [[row, row + 1, row + 2] for row in range(500)],
        "long tail": long_tail,
        "sorted file": sorted(long_tail),
        "edges": sorted(sorted(chance.sample(range(60), 2)) for _ in range(500)),
        "clicks": [chance.choices(range(1, 5), k=chance.randrange(1, 20)) for _ in range(500)],
        "sentences": [["the", *chance.sample(WORDS, 2), "the", chance.choice(WORDS)] for _ in range(500)],
        "barcodes": [[1_500_000_000_000 + chance.randrange(50) for _ in range(1 + row % 4)] for row in range(500)],
        "days": [[f"2026-03-{chance.randrange(10, 20)}" for _ in range(1 + row % 4)] for row in range(500)],
        "padded": [[*basket, "NA", "NA"][:4] for basket in baskets(500, NUMBERS)],
    }
    for name, rows in kinds.items():
        for count in 1, 2, 3, 5, 8, 12, 30, 100, 500:
            assert not fault(rows[:count], " "), (name, count)


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", "::"])
def test_ten_full_lines_of_one_width_are_a_table(separator):
    chance = random.Random(2)
    words = [[chance.choice(["ann", "bo"]), chance.choice(["view", "buy"]), chance.choice(WORDS)] for _ in range(300)]
    numbers = [chance.sample(range(30), 3) for _ in range(300)]
    for log in words, numbers:
        assert "--no-header" in fault(log[:10], separator)
        assert "--no-header" in fault([[*row, ""] for row in log], separator)
        assert "--no-header" in fault([*log, log[0][:1]], separator)
        assert "--no-header" in fault([[row[0], "", *row[1:]] for row in log], separator)
        assert not fault(log[:9], separator)
        assert not fault(log, " ")
    assert not fault([[*basket, "", ""][:4] for basket in baskets(300)], separator)
    assert not fault([["", "", *basket][-4:] for basket in baskets(300)], separator)


@pytest.mark.parametrize("mark", ["-1", "0", ">", "THEN", "<sep>"])
@pytest.mark.parametrize("ends_line", [False, True])
def test_a_token_that_repeats_within_many_lines_is_a_mark(cli, save, mark, ends_line):
    sequences = [basket[: 1 + row % 4] for row, basket in enumerate(baskets(60, NUMBERS))]
    lines = [[f" {mark} ".join(basket), mark if ends_line else ""] for basket in sequences]
    mine = "mine", save("b.txt", text(lines, " ")), "--min-count", 1
    cli(*mine).refused(f"--exclude-item={shlex.quote(mark)}")
    assert cli(*mine, f"--exclude-item={mark}").pairs == naive.pair_counts(sequences, 1)


@pytest.mark.parametrize("separator", [";", "\t", "|", " "])
@pytest.mark.parametrize("place", [0, 1, 5])
def test_a_name_in_a_cell_does_not_make_its_row_the_header(cli, save, separator, place):
    lists = [["tea", "jam", "egg"] for _ in range(6)]
    lists[place] = ["tea", "tags", "jam"]
    rows = [["id", "tags"], *([row, ",".join(items)] for row, items in enumerate(lists))]
    run = cli("mine", save("b.csv", text(rows, separator)), "--item-col", "tags", "--item-separator", ",", "--top", 9)
    assert run.pairs == naive.pair_counts(lists, 1)


def test_values_that_are_spelled_like_columns_are_data(cli, save):
    table = "order,item,Gift Card,Discount,note\ndiscount,Gift Card,1,0,\ndiscount,tea,0,0,\n"
    options = "--basket-col", "order", "--item-col", "item", "--top", 9
    assert cli("mine", save("a.csv", table), *options).pairs == {("Gift Card", "tea"): 1}
    reordered = table + "item,order,note,Gift Card,Discount\n"
    cli("mine", save("b.csv", reordered), *options).refused("repeats its header")
    lists = save("c.csv", "id,tags\n1,tags\nid,tags\n2,a b\n")
    assert cli("mine", lists, "--item-col", "tags", "--item-separator", " ", "--top", 9).summary["baskets"] == 2


@pytest.mark.parametrize("encoding", ["utf-8", "latin1"])
def test_a_binary_file_is_not_told_to_try_another_encoding(cli, save, tmp_path, encoding):
    with contextlib.closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.execute("CREATE TABLE orders (item TEXT)")
    options = "--top", 1, "--encoding", encoding
    cli("mine", tmp_path / "shop.db", *options).refused("SQLite", "sqlite3 -csv")
    for content in random.Random(0).randbytes(5000), pickle.dumps(baskets(50, range(100))):
        run = cli("mine", save("b.bin", content), *options)
        run.refused("b.bin", "binary")
        assert "cp1252" not in run.err
    assert cli("mine", save("hive.txt", "a\x01b\x02c\n"), *options, "--separator", "\x01").pairs == {("a", "b\x02c"): 1}


BASKETS = baskets(40)
NUMBERED = baskets(40, NUMBERS)
LIST = "--no-header", "--item-col"
REMEDIES = {
    "led.csv": (text([f"T{row}", *each] for row, each in enumerate(BASKETS)), "--skip-cols", 1),
    "quoted.csv": (text([f'"{",".join(each)}"'] for each in BASKETS), *LIST, 1, "--item-separator", ","),
    "sequences.txt": (text(([*each, "-2"] for each in BASKETS), " -1 "), "--exclude-item=-1", "--exclude-item=-2"),
    "grid.csv": (text([WORDS, *([word * (word in each) for word in WORDS] for each in BASKETS)]), "--one-hot"),
    "header.csv": (text([["Items"], *BASKETS]), "--skip-lines", 1),
}


@pytest.mark.parametrize("name", REMEDIES)
def test_the_remedy_gives_the_pairs(cli, save, name):
    content, *remedy = REMEDIES[name]
    mine = "mine", save(name, content), "--min-count", 1
    cli(*mine).refused(name, " ".join(map(str, remedy)), "--lines")
    assert cli(*mine, *remedy).pairs == naive.pair_counts(BASKETS, 1)
    assert cli(*mine, "--lines").status == 0


@pytest.mark.parametrize(
    ("content", "word"),
    [
        ("% Shop\n\n@RELATION shop\n@attribute tea {t}\n@data\n{0 t, 1 t}\n", "ARFF"),
        ("@CONVERTED_FROM_TEXT\n1 2:14:7 7\n3:2:2\n", "SPMF"),
        ("# uncertain\n1 2:0.5 0.4\n3 4:0.1 1\n", "SPMF"),
        ("<0> 1 2 -1 <1> 3 -1 -2\n", "SPMF"),
        ('"1 2 3"\n"2 3"\n4\n', "--item-separator ' '"),
        ('"tea;jam",,\nbun,,\n', "--item-separator ';'"),
        ("1::Toy Story::4\n1::Heat::5\n", "--separator ::"),
        ("Sales of March\n" + text(NUMBERED, " "), "--skip-lines 1"),
    ],
)
def test_other_formats_are_named(cli, save, content, word):
    cli("mine", save("b.txt", content), "--top", 1).refused("b.txt", word)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (",x,a,b\n1,,a,b\n2\n", []),
        ('"1,\n""2"",",x"y,a,"b"\n"","",a,b\n', []),
        ('1,2,a,b,"c\n3,4,d"\n3,4,a,b\n', ["--exclude-item", "c\n3,4,d"]),
        ("  1 \t x a b\n2 y a  b\n\n3\n", ["--separator", "space"]),
        ('"1 2"  x a "b"\n2\ty a b\n', ["--separator", "space"]),
        ("::x::a::b\n1::::a::b\n", []),
    ],
)
def test_skip_cols(cli, save, content, options):
    run = cli("mine", save("b.txt", content), "--skip-cols", 2, "--min-count", 1, *options)
    assert (run.pairs, run.summary["items"]) == ({("a", "b"): 2}, 2)


@pytest.mark.parametrize("separator", ["::", "||", " - ", "、"])
def test_a_separator_of_several_bytes(cli, save, separator):
    item = f"x{separator}y"
    options = "--min-count", 1, "--separator", separator
    lines = save("b.txt", text([["a:b", f'"{item}"'], ["a:b"]], separator))
    assert cli("mine", lines, *options).pairs == {("a:b", item): 1}
    table = text([["order", "item"], [1, "a:b"], [1, f'"{item}"']], separator)
    options = *options, "--basket-col", "order", "--item-col", "item"
    assert cli("mine", save("t.txt", table), *options).pairs == {("a:b", item): 1}
    cli("mine", save("t.txt", table + text([[1, 2, 3]], separator)), *options).refused(separator.join("123"))


def test_two_colons_are_found(cli, save):
    assert cli("mine", save("b.dat", text(BASKETS, "::")), "--min-count", 1).pairs == naive.pair_counts(BASKETS, 1)
    table = save("t.dat", "order::item\n1::green tea\n1::jam\n")
    assert cli("mine", table, "--basket-col", "order", "--item-col", "item", "--top", 1).pairs == {
        ("green tea", "jam"): 1
    }
    assert cli("mine", save("c.dat", "std::map std::set\n"), "--top", 1).pairs == {("std::map", "std::set"): 1}


def test_a_terminal_shows_the_first_basket(cli, save, monkeypatch):
    mine = "mine", save("b.csv", '\n7,tea,"nuts, salted"\n'), "--skip-cols", 1, "--top", 1
    assert "first basket" not in cli(*mine).err
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    assert "the first basket is 'tea', 'nuts, salted'\n" in cli(*mine).err


@pytest.mark.parametrize("rounded", ["4.12340E+11", "4,1234E+11", "4E+11", "1.23457e+06", "1.23456789012346e+17"])
def test_rounded_ids_are_refused(cli, save, rounded):
    path = save("b.csv", f"a;b\n1;tea\n{rounded};jam\n")
    for key, item in "ab", "ba":
        cli("mine", path, "--basket-col", key, "--item-col", item, "--top", 1).refused("b.csv", "'a'", rounded)


def test_exact_ids_are_not(cli, save):
    path = save("b.csv", "a,b\n1e+05,C++\n1e+05,1.2e+07\n1.23456789012E+11,a+bc\n")
    assert cli("mine", path, "--basket-col", "a", "--item-col", "b", "--top", 1).pairs == {("1.2e+07", "C++"): 1}


def test_notes(cli, save):
    for twin, difference in [("tea.", "a full stop"), ("\uff54ea", "full-width"), ("tea=12", "what may be")]:
        run = cli("mine", save("b.csv", f"tea,jam,{twin}\n"), "--top", 1, "--partitions", 5)
        assert f"differ only by {difference}" in run.err
    path = save("b.csv", "101,tea=2,Jam,v1\n101.0,tea\nv1.0,age=1,age=2\n")
    run = cli("mine", path, "--top", 1, "--ignore-case", "--exclude-item", "JAM", "--exclude-item", "gone")
    decimal, quantity, unmatched = run.summary["notices"]
    assert "'101' and '101.0'" in decimal
    assert "'tea' and 'tea=2'" in quantity
    assert "'gone' matches no item" in unmatched


@pytest.mark.parametrize(
    ("cell", "separator"),
    [
        ('"a, b", "Ben\'s"', ","),
        ("Ben's,'a, b'", ","),
        ('"a, b" Ben\'s', " "),
        ('["a, b";"Ben\'s"]', ";"),
        ("[u'a, b', np.str_(\"Ben's\")]", ","),
        ('c("a, b", NA, "Ben\'s")', ","),
    ],
)
def test_quoted_names_in_a_cell(cli, save, cell, separator):
    path = save("b.tsv", f"id\titems\n1\t{cell}\n2\tcharacter(0)\n")
    run = cli("mine", path, "--item-col", "items", "--item-separator", separator, "--quoting", "none", "--top", 9)
    assert (run.pairs, run.summary["items"]) == ({("Ben's", "a, b"): 1}, 2)


def test_files_with_one_header_may_still_differ(cli, save):
    for number in range(20):
        end = "," * (number == 15)
        folder = save(f"in/{number:02}.csv", f"order,item\n{number},a{end}\n{number},b{end}\n").parent
    assert cli("mine", folder, "--basket-col", "order", "--item-col", "item", "--top", 9).pairs == {("a", "b"): 20}
