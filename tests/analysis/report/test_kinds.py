"""Filled and stored lists, pairs in time, and scores."""

import math

import pytest

import freqpairs
from freqpairs.analysis.report import evaluation
from freqpairs.analysis.verdict import verdict
from tests.analysis.report.pages import SHOP, cells, choose, downloaded, marks


@pytest.mark.parametrize("form", [("--nested",), ("--output-format", "csv")])
def test_filled_partners_of_a_stored_result_are_marked(form, cli, report, save, visit):
    options = "--min-count", 2, "--rank-by", "confidence", "--per-item", 2, "--fill", "popular"
    stored = cli("recommend", save("shop.csv", SHOP + "jam\n"), *options, *form).folder
    page = visit(report("report", stored))
    assert page.locator("#numbers div:has-text('Recommendations') dd").text_content() == "10"
    page.fill("#item-search", "bread")
    assert cells(page, "#partners") == [["milk", "1", "5", "0.714"], ["tea filled", "2", "–", "–"]]  # noqa: RUF001
    assert len(marks(page, "#scatter", "Scatter")) == len(marks(page, "#heat", "Rect")) == 6
    assert page.text_content("#heat-title") == "The items of the commonest pairs"  # it has no counts of items
    page.fill("#search", "jam")
    assert [list(row.values()) for row in downloaded(page)[1]] == [
        ["jam", "1", "milk", "", "", "popular"],
        ["jam", "2", "bread", "", "", "popular"],
    ]


# Four users view a and then buy b within the hour, and one of them also views b and then buys a.
EVENTS = "user,time,kind,sku\n" + "".join(
    f"{user},2026-03-0{user} 10:00,view,a\n{user},2026-03-0{user} 10:30,buy,b\n" for user in range(1, 5)
)
EVENTS += "4,2026-03-05 09:00,view,b\n4,2026-03-05 09:10,buy,a\n"
LOG = "--basket-col", "user", "--item-col", "sku", "--time-col", "time", "--min-count", 1


def test_directed_rules_say_their_direction_and_period(report, save, visit):
    kinds = "--event-col", "kind", "--from", "view", "--to", "buy"
    page = visit(report("rules", save("log.csv", EVENTS), *LOG, *kinds, "--ordered", "--within", "1h"))
    assert page.text_content("#meaning") == (
        "Events from 2026-03-01 10:00:00 to 2026-03-05 09:10:00 UTC. A pair counts when the first item's kind is view "
        "and the second's is buy, the second item comes after the first, and the two are at most 1h apart."
    )
    assert [row[:3] for row in cells(page)] == [["a", "b", "4"], ["b", "a", "1"]]
    assert cells(page, "#partners") == [["b", "4", "100%"]]
    assert page.text_content("#direction") == (
        "From this item → to each partner: its kind is view and the partner's is buy, and the partner comes after it."
    )
    assert page.text_content("#scatter-title") == "Support against confidence"
    assert sorted(dot["x"] for dot in marks(page, "#scatter", "Scatter")) == [25, 100]
    forth, back = (arrow["angle"] for arrow in marks(page, "#network", "Scatter"))
    assert abs(forth - back) == pytest.approx(math.pi)


def test_pairs_within_a_window_show_confidence_both_ways(report, save, visit):
    page = visit(report("mine", save("log.csv", EVENTS + "5,2026-03-05 09:00,view,a\n"), *LOG, "--within", "1h"))
    assert cells(page, "#partners") == [["b", "4", "80.0%"]]
    assert page.text_content("#direction") == ""
    assert sorted(dot["y"] for dot in marks(page, "#scatter", "Scatter")) == [80, 100]


def test_scores_have_a_bar_each_and_a_verdict(cli, report, save, visit, monkeypatch):
    early = [("west", "ab")] * 3 + [("west", "cd")] * 2 + [("<i>", "ab")] * 3 + [("<i>", "c"), ("far", "ab")]
    late = [("west", "cd"), ("west", "cd"), ("west", "ab"), ("<i>", "ac"), ("<i>", "bc"), ("far", "ab")]
    baskets = [(day, *basket) for day, some in ((1, early), (9, late)) for basket in some]
    lines = [f"{n},2026-03-0{day},{shop},{sku}\n" for n, (day, shop, skus) in enumerate(baskets) for sku in skus]
    log = save("log.csv", "user,time,shop,sku\n" + "".join(lines))
    options = *LOG, "--holdout", "1d", "--per-item", 1, "--rank-by", "confidence", "--rank-by", "cosine"
    monkeypatch.setattr(evaluation, "MOST_SEGMENTS", 2)
    stored = cli("evaluate", log, *options, "--segment-col", "shop").folder
    page = visit(report("report", stored), phone=True)
    assert page.text_content("#verdict") == f"For all baskets together: {verdict(freqpairs.load(stored).summary)}."
    assert page.locator("#segment option").first.text_content() == "All baskets together (6 scored)"
    assert "the 6 baskets of the last 1d, which began after 2026-03-08 00:00:00 UTC" in page.text_content("#tested")
    assert page.text_content("#coverage").startswith("This page has the 2 segments with the most baskets")
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    choose(page, "#segment", "west (3 scored)")
    assert page.text_content("#verdict").startswith(
        "For shop west: confidence and cosine tied for first, with a hit rate of 100.0% against 33.3% for best-sellers"
    )
    assert page.locator(".hit_rate dt").all_text_contents()[:3] == ["confidence", "cosine", "best-sellers"]
    widths = [bar.bounding_box()["width"] for bar in page.locator(".hit_rate i").all()[:3]]
    assert [width / widths[0] for width in widths] == pytest.approx([1, 1, 1 / 3], abs=0.01)
    assert "66.7 points ahead of best-sellers, with a margin of 65.3 points." in page.text_content("#rankings")
    choose(page, "#segment", "<i> (2 scored)")
    assert page.text_content("#verdict").startswith("For shop <i>: no ranking beat best-sellers")
