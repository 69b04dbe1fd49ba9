"""How tables about items are read: their own options, the remedies in their errors, and their broken rows."""

import io

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ORDERS = 'order,sku\n1,"a,1"\n1,b\n1,c\n'
LAYOUT = "--basket-col", "order", "--item-col", "sku", "--min-count", 1
ROWS = [("sku", "name"), ("a,1", "tea"), ("b", "jam")]


def workbook(**sheets):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file.getvalue()


def parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"sku": ["a,1", "b"], "name": ["tea", "jam"]}), file)
    return file.getvalue()


def labels_of(run):
    return {row[f"item_{end}"]: row[f"item_{end}_label"] for row in run.rows for end in "ab"}


@pytest.mark.parametrize("table", ["labels", "items", "exclude-items"])
@pytest.mark.parametrize(
    ("name", "content", "key", "value"),
    [
        ("t.tsv", 'sku\tname\tsize\na,1\ttea\t"big" one\nb\tjam\tsmall\n', "quoting", "none"),
        ("t.csv", 'sku,name,size\n"a,1",tea,"9\\" pot"\nb,jam,small\n', "quoting", "backslash"),
        ("t.xlsx", workbook(products=ROWS, other=ROWS[:2]), "sheet", "products"),
        ("t.bin", parquet(), "format", "parquet"),
    ],
    ids=["none", "backslash", "sheet", "format"],
)
def test_the_remedy_works(cli, save, table, name, content, key, value):
    command = ["mine", save("orders.csv", ORDERS), *LAYOUT, f"--{table}", save(name, content)]
    command += ["--item-level", "name"] if table == "items" else []
    cli(*command).refused(f"--lookup-option {table}.{key}=VALUE")
    run = cli(*command, "--lookup-option", f"{table}.{key}={value}")
    if table == "labels":
        assert labels_of(run) == {"a,1": "tea", "b": "jam", "c": None}
    elif table == "items":
        assert run.pairs == {("jam", "tea"): 1}
    else:
        assert run.summary["left_out"] == {"excluded_items": 2}


@pytest.mark.parametrize(
    ("content", "label"), [('sku\tname\nb\t"Big" jam\n', '"Big" jam'), ('"sku","name"\n"b","jam, big"\n', "jam, big")]
)
def test_quoting_reaches_a_table_that_needs_it_and_no_other(cli, save, content, label):
    orders = save("orders.csv", "order,sku\n1,b\n1,c\n")
    run = cli("mine", orders, *LAYOUT, "--labels", save("names.txt", content), "--quoting", "none")
    assert labels_of(run) == {"b": label, "c": None}


def test_orders_and_products_in_one_workbook(cli, save):
    products = [("Handle", "Variant SKU", "name"), ("h", "b", "jam"), ("h", "c", "tea")]
    book = save("shop.xlsx", workbook(orders=[("order", "sku"), (1, "b"), (1, "c")], products=products))
    settings = "--lookup-option", "items.sheet=products", "--lookup-option", "items.item-col=Variant SKU"
    run = cli("mine", book, "--sheet", "orders", *LAYOUT, "--items", book, "--item-level", "name", *settings)
    assert run.pairs == {("jam", "tea"): 1}


def test_a_catalogue_with_no_header(cli, save):
    items = "--items", save("i.csv", "b,jam\nc,tea\n"), "--item-level", "2", "--lookup-option", "items.no-header=true"
    assert cli("mine", save("orders.csv", ORDERS), *LAYOUT, *items).pairs == {("jam", "tea"): 1}


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("sheet=x", "TABLE.OPTION"),
        ("labels.top=1", "TABLE.OPTION"),
        ("items.sheet=x", "needs --items"),
        ("labels.quoting=x", "one of"),
    ],
)
def test_bad_settings(cli, save, setting, words):
    orders = save("orders.csv", ORDERS)
    cli("mine", orders, *LAYOUT, "--labels", orders, "--lookup-option", setting).refused(words)


def test_skipped_rows_are_counted_once(cli, save):
    table = save("t.csv", "sku,name\nb,jam\nc,tea\nd,one,two\ne,nut\nf,oil\ng\n")
    tables = "--labels", table, "--items", table, "--partner-where", "name <> 'x'"
    run = cli("recommend", save("orders.csv", ORDERS), *LAYOUT, *tables, "--skip-bad-rows")
    assert run.summary["left_out"] == {"bad_rows_in_items": 2, "bad_rows_in_labels": 2}
    assert "left out 2 broken rows of --labels" in run.err
