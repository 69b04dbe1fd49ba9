"""Workbooks, Feather and archives."""

import bz2
import datetime
import gzip
import zipfile

import pyarrow as pa
import pytest

from tests.io.formats import COLUMNS, basket, write, write_sheets

AB = {("a", "b"): 1}
HEADER = ["order", "item"]


def zipped(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def test_a_sheet_reads_as_it_is_shown(cli, tmp_path, backend):
    day, noon = datetime.date(2024, 3, 1), datetime.datetime(2024, 3, 1, 12)
    rows = [["Sales, March"], [], [*HEADER, "price", "day", "at", "hour"]]
    rows += [[412340000001, item, 0.1 + 0.2, day, noon, noon.time()] for item in (101, 'a "b",\nc')]
    rows += [[412340000002, item, 2, day, noon.replace(hour=0), noon.time()] for item in ("007", 7.0, 1.5)]
    path = write_sheets(tmp_path / "b.xlsx", {"data": rows})
    first = {("101", 'a "b",\nc'): 1}
    run = cli("mine", path, *COLUMNS, "--segment-col", "day")
    assert run.pairs == first | {("007", "7"): 1, ("007", "1.5"): 1, ("1.5", "7"): 1}
    assert {row["day"] for row in run.rows} == {"2024-03-01"}
    condition = "price = 0.3 and day = '2024-03-01' and `at` > '2024-03-01 11:00' and `hour` = '12:00:00'"
    assert cli("mine", path, *COLUMNS, "--where", condition).pairs == first


def test_long_ids_are_kept_as_text_and_refused_as_numbers(cli, tmp_path):
    ids = "1234567890123456781", "1234567890123456782"
    path = write_sheets(tmp_path / "b.xlsx", {"data": [HEADER, *([1, each] for each in ids)]})
    assert cli("mine", path, *COLUMNS).pairs == {ids: 1}
    write_sheets(path, {"data": [HEADER, *([int(each), "a"] for each in ids)]})
    cli("mine", path, *COLUMNS).refused("'order'", "E+18", "rounded")


def test_basket_lines_in_a_sheet(cli, tmp_path):
    path = write_sheets(tmp_path / "b.xlsx", {"data": [["a", "b"], ["c"], ["b", "a", "c d"]]})
    assert cli("mine", path, "--min-count", 1).pairs == {("a", "b"): 2, ("a", "c d"): 1, ("b", "c d"): 1}


def test_choosing_a_sheet(cli, tmp_path, save):
    sheets = {"March": [HEADER, [1, "a"], [1, "b"]], "April": [HEADER, [1, "c"], [1, "d"]], "empty": []}
    path = write_sheets(tmp_path / "b.xlsx", sheets)
    cli("mine", path, *COLUMNS).refused("'March'", "'April'", "--sheet")
    assert cli("mine", path, *COLUMNS, "--sheet", "april").pairs == {("c", "d"): 1}
    cli("mine", path, *COLUMNS, "--sheet", "May").refused("'May'", "'March'")
    cli("mine", path, *COLUMNS, "--sheet", "empty").refused("no baskets")
    assert cli("mine", write_sheets(path, sheets, hidden=["April"]), *COLUMNS).pairs == AB
    cli("mine", save("b.csv", "a,b\n"), "--top", 1, "--sheet", "March").refused("--sheet")
    cli("mine", save("bad.xlsx", "order,item\n"), *COLUMNS).refused("bad.xlsx", "workbook")


@pytest.mark.parametrize("compression", ["uncompressed", "lz4", "zstd"])
def test_feather_with_categories_in_several_batches(cli, tmp_path, compression):
    columns = {"order": [1, 1, 1, 2, 2], "item": pa.array(["a", None, "b", "b", "a"]).dictionary_encode()}
    path = write(tmp_path / "b.feather", columns, compression=compression, chunksize=2)
    assert cli("mine", path, *COLUMNS, "--partitions", 2).pairs == {("a", "b"): 2}


@pytest.mark.parametrize("kind", ["csv", "json", "parquet", "feather", "xlsx"])
def test_a_zip_of_one_table(cli, tmp_path, kind):
    content = write(tmp_path / f"b.{kind}", basket(1, "a", "b")).read_bytes()
    members = {"export/": "", f"export/b.{kind}": content, f"__MACOSX/export/._b.{kind}": "x", ".DS_Store": "x"}
    path = zipped(tmp_path / "export.zip", members)
    assert cli("mine", path, *COLUMNS).pairs == AB
    if kind in ("csv", "parquet", "feather"):
        assert cli("mine", f"viewfs://elsewhere{path}", *COLUMNS).pairs == AB


def test_other_zips_are_refused(cli, tmp_path, save):
    cli("mine", zipped(tmp_path / "two.zip", {"a.csv": "", "b.csv": ""}), "--top", 1).refused("two.zip", "2 files")
    cli("mine", zipped(tmp_path / "none.zip", {}), "--top", 1).refused("none.zip", "0 files")
    whole = zipped(tmp_path / "one.zip", {"a.dat": "a b\n" * 1000}).read_bytes()
    cli("mine", save("cut.zip", whole[:-30]), "--top", 1).refused("cut.zip", "copy it again")
    cli("mine", save("hurt.zip", whole[:50] + b"\xff" + whole[51:]), "--top", 1).refused("hurt.zip")


@pytest.mark.parametrize(("extension", "compress"), [("gz", gzip.compress), ("bz2", bz2.compress)])
def test_empty_members_and_empty_archives(cli, save, extension, compress):
    content = b"".join(map(compress, [b"", b"a b\n", b"", b"a b\n", b""]))
    save(f"in/0.dat.{extension}", compress(b""))
    save(f"in/1.dat.{extension}", b"")
    path = save(f"in/2.dat.{extension}", content)
    assert cli("mine", path.parent, "--top", 5).pairs == {("a", "b"): 2}
    cli("mine", save(f"cut.dat.{extension}", content[:-5]), "--top", 5).refused("cut.dat")
