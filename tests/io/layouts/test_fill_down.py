import random
from collections import Counter
from itertools import combinations

import pandas as pd
import pytest

import freqpairs
from tests.io.formats import COLUMNS, KEYWORDS, basket, pairs_of, write

PAID = "--where", "status = 'paid'"
FORMATS = "csv", "json", "parquet", "feather"


def export(orders=300, first_row_only=("status", "city")):
    """A shop's export, and the orders that it stands for."""
    choices, rows, facts = random.Random(1), [], []
    for number in range(orders):
        own = {"order": number // 2 + 1, "shop": "xy"[number % 2]}
        own |= {"status": choices.choice(["paid", "paid", "void"]), "city": choices.choice("PQ")}
        items = choices.sample("abcdef", choices.randint(1, 4))
        facts.append(own | {"items": sorted(items)})
        rows += [own | {"item": item} | dict.fromkeys(first_row_only if i else ()) for i, item in enumerate(items)]
    return {name: [row[name] for row in rows] for name in rows[0]}, facts


def paid_pairs(facts):
    return Counter(pair for each in facts if each["status"] == "paid" for pair in combinations(each["items"], 2))


def fill(*names):
    return ["--basket-col", "shop", *(word for name in names for word in ("--fill-down", name))]


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("names", [["status"], ["status", "order"], ["shop", "status", "order"]])
def test_it_fills_across_blocks(cli, tmp_path, kind, names):
    columns, facts = export(first_row_only=names)
    path = write(tmp_path / f"in.{kind}", columns, **({"row_group_size": 7} if kind == "parquet" else {}))
    run = cli("mine", path, *COLUMNS, *fill(*names), *PAID, "--task-memory", "16k", "--partitions", 3)
    assert run.pairs == paid_pairs(facts)
    assert run.summary["left_out"] == {"filtered_rows": sum(len(o["items"]) for o in facts if o["status"] == "void")}


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_on_a_remote_filesystem(cli, tmp_path, kind):
    columns, facts = export()
    path = write(tmp_path / f"in.{kind}", columns, **({"row_group_size": 7} if kind == "parquet" else {}))
    run = cli("mine", f"viewfs://elsewhere{path}", *COLUMNS, *fill("status"), *PAID, "--partitions", 3)
    assert run.pairs == paid_pairs(facts)


@pytest.mark.parametrize("dtype", ["object", "string", "category"])
def test_segments_of_a_frame(dtype):
    columns, facts = export(first_row_only=("city", "order"))
    frame = pd.DataFrame(columns).astype({"city": dtype})
    options = KEYWORDS | {"basket_col": ["order", "shop"], "segment_col": "city", "task_memory": "16k"}
    with pytest.raises(freqpairs.UsageError, match="fill_down 'city'"):
        freqpairs.mine(frame, fill_down="order", **options)
    rows = freqpairs.mine(frame, fill_down=["City", "order"], **options).to_arrow().to_pylist()
    expected = Counter((each["city"], *pair) for each in facts for pair in combinations(each["items"], 2))
    assert {(row["city"], row["item_a"], row["item_b"]): row["pair_count"] for row in rows} == expected


def test_it_stops_at_the_end_of_a_basket_and_of_a_file(cli, save):
    save("in/1.csv", "order,item,status\n1,a,paid\n,b,\n2,x,\n,y,\n3,c,paid\n3,d, \n")
    folder = save("in/2.csv", "order,item,status\n,z,paid\n3,w,\n").parent
    run = cli("mine", folder, *COLUMNS, "--fill-down", "status", "--fill-down", "order", *PAID)
    assert run.pairs == {("a", "b"): 1, ("c", "d"): 1}
    assert run.summary["left_out"] == {"filtered_rows": 3, "no_basket_key": 1}


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("orders", [6, 3000])
def test_a_column_in_use_that_needs_it_is_refused(cli, tmp_path, kind, orders):
    path = write(tmp_path / f"in.{kind}", export(orders)[0])
    cli("mine", path, *COLUMNS, *fill(), *PAID).refused("--fill-down 'status'")
    cli("mine", path, *COLUMNS, *fill("status"), *PAID, "--segment-col", "city").refused("--fill-down 'city'")
    assert cli("mine", path, *COLUMNS, *fill()).summary["baskets"] == orders


def test_a_key_that_needs_it_is_refused(cli, tmp_path):
    path = write(tmp_path / "in.csv", export(first_row_only=("order", "status"))[0])
    cli("mine", path, *COLUMNS, *fill()).refused("--fill-down 'order'")
    for names in (), ("status",):
        cli("mine", path, *COLUMNS, *fill(*names), *PAID).refused("--fill-down 'order'")


def test_rows_with_no_key_are_only_left_out(cli, save):
    path = save("in.csv", "order,item\n1,a\n1,b\n,c\n2,a\n,d\n")
    assert cli("mine", path, *COLUMNS, "--where", "item <> 'b'").summary["baskets"] == 2


def test_a_column_that_is_not_there_is_refused(cli, tmp_path):
    for kind in FORMATS:
        path = write(tmp_path / f"in.{kind}", basket(1, "a", "b", status="paid"))
        cli("mine", path, *COLUMNS, "--fill-down", "statis").refused("'statis'", "'status'")


@pytest.mark.parametrize("share", [0, 0.005, 0.02, 0.1, 0.5, 1])
@pytest.mark.parametrize("shuffled", [False, True])
def test_a_column_that_is_merely_sparse_is_not_refused(share, shuffled):
    for seed in range(10):
        choices, frame = random.Random(seed), pd.DataFrame(export()[0])
        frame["coupon"] = pd.array(["x" if choices.random() < share else None for _ in frame.index], "string")
        frame = frame.sample(frac=1, random_state=seed) if shuffled else frame
        result = freqpairs.mine(frame, where="coupon is null or coupon = 'x'", task_memory="64k", **KEYWORDS)
        assert pairs_of(result) == pairs_of(freqpairs.mine(frame, **KEYWORDS))


def purchases_among_views(save):
    """A log whose order id and price are only on purchases, and whose orders all have one item."""
    lines = [f"buy,p{order},{order},5\nview,v{order},,\n" for order in range(1, 21)]
    return save("log.csv", "event,item,order,price\n" + "".join(lines))


@pytest.mark.parametrize("condition", ["event = 'buy'", "event = 'buy' AND price > 0", "`order` IS NOT NULL"])
def test_rows_that_the_condition_rules_out_do_not_ask_for_it(cli, save, condition):
    run = cli("mine", purchases_among_views(save), *COLUMNS, "--where", condition)
    assert (run.summary["baskets"], run.pairs) == (20, {})


def test_rows_with_no_item_do_not_ask_for_it(cli, save):
    assert cli("mine", save("log.csv", "order,item,page\n1,a,x\n,,y\n2,b,x\n,,z\n"), *COLUMNS).summary["baskets"] == 2


def test_the_refusal_gives_both_meanings_and_each_remedy_works(cli, save):
    path = purchases_among_views(save)
    cli("mine", path, *COLUMNS).refused("--fill-down 'order'", '--where "`order` IS NOT NULL"')
    cli("mine", path, *COLUMNS, "--where", "price > 0").refused("--fill-down 'order'")
    assert cli("mine", path, *COLUMNS, "--where", "price > 0 AND `order` IS NOT NULL").pairs == {}
    assert len(cli("mine", path, *COLUMNS, "--fill-down", "order").pairs) == 20
