"""The pages about value, chance and change, and the commands that the page of `evaluate` offers."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import freqpairs
from freqpairs.analysis.report import content
from tests.analysis.report.pages import ORDERS, SHOP, cells, choose, data_of, downloaded, marks, orders

COLUMNS = "--basket-col", "order", "--item-col", "sku"
PRICES = {"a": 100, "b": 0.5, "c": 2, "d": 3, "e": 1, "f": 1}


def order_lines(baskets):
    """The text of a file, from the day and the one-letter items of each basket."""
    lines = (f"{n},{day},west,{sku},{PRICES[sku]}\n" for n, (day, skus) in enumerate(baskets) for sku in skus)
    return "order,day,shop,sku,price\n" + "".join(lines)


def test_value_and_chance_are_in_the_table_the_look_up_and_the_network(cli, report, save, visit):
    path = save("orders.csv", order_lines([("", "ab")] * 20 + [("", "cd")] * 30 + [("", "ef")] * 25))
    asked = "--value-col", "price", "--measures", "attached_value,adjusted_lift,p_value", "--significant", "5%"
    page = visit(report("report", cli("mine", path, *COLUMNS, "--min-count", 1, *asked).folder))
    assert "more than chance" in page.text_content("#meaning") and "--significant 5%" in page.text_content("#meaning")
    page.fill("#item-search", "b")
    assert cells(page, "#partners") == [["a", "20", "100%", "3.75", "2,010.00", "2,000.00", "7.50"]]
    assert page.input_value("#strength") == "Highest value"
    assert [line["line_width"] for line in marks(page, "#network", "Segment")] == pytest.approx([11 / 3, 5, 13 / 3])
    page.click("#table th:has-text('p-value') button")
    p_values = [row[-1] for row in cells(page)]
    assert all("e-" in text for text in p_values) and p_values == sorted(p_values, key=float)
    choose(page, "#strength", "Lowest p-value")
    assert len(marks(page, "#network", "Segment")) == 3


def test_a_stored_comparison_shows_rises_and_falls_on_a_phone(cli, report, save, visit):
    early = ["ab"] * 40 + ["c", "d"] * 20 + ["ef"] * 20
    late = ["a", "b"] * 20 + ["cd"] * 30 + ["ef"] * 20
    path = save("orders.csv", order_lines([("2026-03-01", x) for x in early] + [("2026-03-09", x) for x in late]))
    options = "--time-col", "day", "--split-at", "2026-03-05", "--segment-col", "shop", "--value-col", "price"
    page = visit(report("report", cli("compare", path, *COLUMNS, *options, "--min-count", 5).folder), phone=True)
    assert page.text_content("#meaning").startswith("The focus is the baskets from 2026-03-05")
    assert page.locator("#numbers dd").all_text_contents()[:2] == ["100", "90"]
    assert [row[:3] for row in cells(page, "#rose")] == [["c + d", "0%", "33.3%"], ["e + f", "20.0%", "22.2%"]]
    assert [row[:3] for row in cells(page, "#fell")] == [["a + b", "40.0%", "0%"]]
    assert [cells(page, name)[0][0] for name in ("#closer", "#looser")] == ["c + d", "a + b"]
    assert [row[0] for row in cells(page)] == ["a", "c", "e"]
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    fall, rise, same = marks(page, "#scatter", "Scatter")
    assert (fall["x"], fall["y"], rise["x"], same["x"]) == (40, 0, 0, 20)
    assert len({dot["fill_color"] for dot in (fall, rise, same)}) == 3
    page.touchscreen.tap(*fall["at"])
    assert "4,020.00 → 0.00" in page.text_content("#pair")
    assert [row[0] for row in cells(page, "#partners")] == ["b"]
    first = downloaded(page)[1][0]
    assert (first["shop"], first["pair_count_base"], first["pair_count_focus"]) == ("west", "40", "0")


def test_a_large_comparison_keeps_the_largest_rises_and_falls(tmp_path, monkeypatch, visit):
    monkeypatch.setattr(content, "MOST_ROWS", 2500)
    path = tmp_path / "report.html"
    options = {"segment_col": "shop", "focus": "small", "min_count": 1, "measures": "p_value"}
    with freqpairs.compare(orders(), **ORDERS, **options) as result:
        result.report(path)
        whole = result.to_arrow()
    data = data_of(path)
    depth = int(data["segment.depth"][0])
    assert depth >= 10 and len(data["row.a"]) <= 2500 < len(whole)
    for name, sign in ("change", 1), ("change", -1), ("association_change", 1), ("association_change", -1):
        held, every = (np.sort(sign * np.asarray(values))[:depth] for values in (data[f"row.{name}"], whole[name]))
        assert list(held) == list(every)
    assert list(np.sort(data["row.p_value_focus"])[:depth]) == list(np.sort(whole["p_value_focus"])[:depth])

    page = visit(path)
    assert "the largest rises and falls" in page.text_content("#coverage")
    assert f"The largest {depth}." in page.text_content("#fell")
    assert page.text_content("#partners-note").endswith("partners, by size of change.")
    page.click("#table th button:text-is('Change')", click_count=2)
    assert f"By change, falls first, the true top {depth} come first" in page.text_content("#table-note")


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="the commands are for a POSIX shell")
def test_the_commands_to_run_next_work_and_keep_text_as_text(cli, report, save, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = save("it's $(here).csv", SHOP.replace(",", "\t") * 5)
    names = ["-x", "`a`; b", "it's\n\x1b\\"]
    options = "--separator", "tab", "--holdout", "30%", "--min-count", 50, *(f"--exclude-item={x}" for x in names)
    steps = data_of(report("evaluate", path, *options))["next"]
    for command in "evaluate", "recommend":
        script = "freqpairs() { printf '%s\\0' \"$@\"; }; " + steps[command]
        words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout
        arguments = words.split("\0")[:-1]
        assert arguments[:2] == [command, str(path)]
        assert {"--exclude-item=-x", *names[1:]} <= set(arguments)
        assert cli(*arguments, output=False).status == 0
    assert (tmp_path / "lists.csv").exists() and (tmp_path / "filled.html").exists()

    with freqpairs.evaluate(pa.table({"items": [["a", "b"]] * 40}), item_col="items", holdout=0.3, min_count=1) as run:
        run.report("frame.html")
    assert data_of(tmp_path / "frame.html")["next"]["recommend"].startswith("freqpairs recommend INPUT ")


def test_scores_without_margins_open(cli, report, save, visit):
    page = visit(report("report", Path(__file__).parents[2] / "pipeline/release_0_2_0/evaluate-csv"))
    assert page.text_content("#verdict").startswith("Verdict: no ranking beat best-sellers")
    assert page.is_visible("#no-margins") and page.locator(".coverage i").count() == 4

    # With segments, the summary of that release has only the hit rates of all baskets together.
    path = save("orders.csv", order_lines([("", "ab"), ("", "cd")] * 20))
    stored = cli("evaluate", path, *COLUMNS, "--segment-col", "shop", "--holdout", "25%", "--min-count", 1)
    summary = stored.summary
    for name in "margins", "recalls", "coverages":
        del summary["holdout"][name]
    (stored.folder / "_summary.json").write_text(json.dumps(summary))
    page = visit(report("report", stored.folder))
    assert "about 25% of it" in page.text_content("#tested")
    assert page.locator(".hit_rate i").count() == 5 and "only for each segment" in page.text_content(".recall")
