import dataclasses
import itertools

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

import freqpairs
from freqpairs.analysis.report import ReportFile
from freqpairs.backends.local import LocalBackend
from freqpairs.stages.result_rows import ResultRows
from tests.analysis.report.pages import SHOP, cells, choose, downloaded, hover, marks

HOSTILE = ["</script><img src=//127.0.0.1/x onerror=alert(1)>", "<b>x</b>", "$$x$$", "%{y}", "@x $data", "<!--<script>"]
LINES = "--basket-col", "order", "--item-col", "sku"


def test_numbers_search_sort_and_look_up(report, save, visit):
    page = visit(report("mine", save("shop.csv", SHOP), "--min-count", 2))
    assert page.locator("#numbers dd").all_text_contents() == ["12", "4", "4", "3", "2"]
    assert page.text_content("#coverage") == "This page holds the whole result."
    assert cells(page)[0] == ["bread", "milk", "5", "7", "8", "41.7%", "71.4%", "62.5%", "1.07"]

    for hint in "#heat-hint", "#scatter-hint":
        assert "chance only if all baskets are the same size" in page.text_content(hint)
    assert page.inner_text("main").count("chance") == 2

    for lifts in (["2.40", "1.07", "0.900"], ["0.900", "1.07", "2.40"]):
        page.click("#table th:has-text('Lift') button")
        assert [row[-1] for row in cells(page)] == lifts
    page.fill("#search", "TEA creme")
    assert cells(page) == []
    page.fill("#search", "TEA + creme")
    assert [row[:2] for row in cells(page)] == [["Crème", "tea"]]
    page.fill("#search", "caviar")
    assert cells(page) == []

    page.fill("#item-search", "te")
    assert cells(page, "#partners") == [["milk", "3", "60.0%", "0.900"], ["Crème", "2", "40.0%", "2.40"]]
    page.click("#partners td button:text('milk')")
    assert cells(page, "#partners") == [["bread", "5", "62.5%", "1.07"], ["tea", "3", "37.5%", "0.900"]]
    page.fill("#item-search", "caviar")
    assert page.text_content("#chosen") == "No such item in the pairs"

    assert hover(page, "#network", "Scatter") == "Crème"
    page.mouse.down()
    page.mouse.up()
    assert page.text_content("#chosen") == "Crème"


def test_names_stay_text(report, save, visit):
    page = visit(report("mine", save("<b>.csv", (",".join(HOSTILE) + "\n") * 2), "--lines", "--min-count", 2))
    assert {name for row in cells(page) for name in row[:2]} == set(HOSTILE)
    drawn = page.evaluate("drawn")
    assert [name for name in HOSTILE[1:] if drawn.count(name) < 3] == []  # the network, and both sides of the heat map
    for chart, kind in ("#network", "Scatter"), ("#heat", "Rect"), ("#scatter", "Scatter"):
        assert set(hover(page, chart, kind).split(" + ")) <= set(HOSTILE)
    page.fill("#item-search", "onerror")
    assert page.text_content("#chosen") == HOSTILE[0]
    assert page.locator("img, b:text-is('x')").count() == 0
    assert "<b>.csv" in page.text_content("#source")


def test_the_policy_forbids_requests(report, save, browser):
    page = browser.new_page(offline=True)
    page.goto(report("mine", save("shop.csv", SHOP), "--min-count", 2).as_uri())
    violated = page.evaluate("""new Promise((resolve) => {
        addEventListener("securitypolicyviolation", (event) => resolve(event.effectiveDirective));
        fetch("data:,").then(() => resolve("nothing"), () => {});
    })""")
    page.close()
    assert violated == "connect-src"


def test_rules_with_segments_labels_and_extreme_measures_on_a_phone(report, save, visit):
    lines = "order,shop,sku\n1,east,a\n1,east,b\n2,east,a\n2,east,b\n3,<i>,a\n3,<i>,c\n4,<i>,a\n"
    labels = save("labels.csv", f"sku,name\na,<b>apple</b>\nb,{'n' * 5000}\n")
    layout = "--basket-col", "order", "--item-col", "sku", "--segment-col", "shop", "--labels", labels
    path = report("rules", save("lines.csv", lines), *layout, "--min-count", 1, "--measures", "conviction,odds_ratio")
    page = visit(path, phone=True)
    choose(page, "#segment", "east")
    long = f"{'n' * 119}… b"
    assert [row[:2] + row[-2:] for row in cells(page)] == [
        ["<b>apple</b> a", long, "∞", "–"],  # noqa: RUF001
        [long, "<b>apple</b> a", "∞", "–"],  # noqa: RUF001
    ]
    assert "Names cut to 120 characters: 1." in page.text_content("#coverage")
    assert page.evaluate("document.documentElement.scrollWidth") == 390

    choose(page, "#segment", "<i> (2 baskets)")
    assert [row[:2] for row in cells(page)] == [["<b>apple</b> a", "c"], ["c", "<b>apple</b> a"]]
    assert cells(page, "#partners") == [["c", "1", "50.0%", "1.00"]]
    assert page.locator(".chart > .bk-Figure").count() == 3  # the first segment's charts are gone


def test_recommendations_of_large_integers(report, tmp_path, visit):
    big = 2**53
    pq.write_table(pa.table({"items": [[big, big + 1]] * 3 + [[big, 9]] * 2 + [[10, 9]]}), tmp_path / "in.parquet")
    options = "--item-col", "items", "--min-count", 1, "--rank-by", "pair_count"
    page = visit(report("recommend", tmp_path / "in.parquet", *options))
    assert page.text_content("#scatter-title") == "Score against count"
    page.click("#table th:has-text('Item') button")
    assert [int(row[0]) for row in cells(page)] == [9, 9, 10, big, big, big + 1]
    page.fill("#item-search", str(big))
    assert [row[:3] for row in cells(page, "#partners")] == [[str(big + 1), "1", "3"], ["9", "2", "2"]]


def test_an_empty_result(report, save, visit):
    page = visit(report("mine", save("shop.csv", SHOP), "--min-count", 100))
    assert page.text_content("#coverage").startswith("The run found no pairs.")
    expect(page.locator("main")).to_be_hidden()


def test_the_download_is_the_table_as_filtered_and_sorted_in_the_csv_of_the_output(cli, tmp_path, visit):
    names = ["=1+1", " @x", "\uff0bwide", "'quoted", "\tx", "-1.5", "-1.5x", 'a,"b"', "two\nlines", "Crème"]
    baskets = [["hub", *names[:size]] for size in range(1, len(names) + 1)] + [["Crème"]]
    pq.write_table(pa.table({"=shop": ["+east"] * len(baskets), "items": baskets}), tmp_path / "in.parquet")
    pq.write_table(pa.table({"id": ["hub"], "name": ["=HYPERLINK()"]}), tmp_path / "labels.parquet")
    options = "--item-col", "items", "--segment-col", "=shop", "--labels", tmp_path / "labels.parquet", "--min-count", 1
    path, files = tmp_path / "report.html", ("--output-format", "csv", "--measures", "conviction,odds_ratio")
    written = cli("rules", tmp_path / "in.parquet", *options, *files, "--report", path).rows

    page = visit(path)
    page.fill("#search", "hub")
    page.click("#table th:has-text('Lift') button")
    name, saved = downloaded(page)
    wanted = [row for row in written if "hub" in (row["antecedent"], row["consequent"])]
    wanted.sort(key=lambda row: -float(row["lift"]))
    assert (name, len(saved), list(saved[0])) == ("rules.csv", 20, list(written[0]))
    assert [float(row["lift"]) for row in saved] == [float(row["lift"]) for row in wanted]
    assert {tuple(row.values()) for row in saved} == {tuple(c.removesuffix(".0") for c in r.values()) for r in wanted}
    assert {"'=1+1", "' @x", "-1.5", "'-1.5x"} < {row["antecedent"] for row in saved}


def test_a_tap_near_a_mark_looks_its_item_up(report, save, visit):
    page = visit(report("mine", save("shop.csv", SHOP), "--min-count", 2), phone=True)
    for chart, kind, place, item in [
        ("#network", "Scatter", 0, "Crème"),
        ("#scatter", "Scatter", 0, "bread"),
        ("#heat", "Rect", 1, "milk"),
    ]:
        x, y = marks(page, chart, kind)[place]["at"]
        page.touchscreen.tap(x + 9, y - 9)
        expect(page.locator("#chosen")).to_have_text(item)
        expect(page.locator("#chosen")).to_be_in_viewport()


def test_labels_on_a_phone_are_whole_and_apart(report, save, visit):
    names = [f"{colour} {thing}" for thing in ("HOT WATER BOTTLE", "T-LIGHT HOLDER") for colour in ("RED", "BLUE")]
    names += [f"CAKE STAND {number} TIER" for number in range(20)]
    baskets = "".join(f"{one},{other}\n" for one, other in [*itertools.pairwise(names), *itertools.pairwise(names[:6])])
    page = visit(report("mine", save("shop.csv", baskets), "--lines", "--min-count", 1), phone=True)
    for chart in "#heat", "#network":
        labels = marks(page, chart, "Text")
        assert len(labels) >= 6
        assert {label["text"].replace("\n", " ") for label in labels} <= set(names)
    width = """(text) => {
        const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: "12px system-ui" });
        return Math.max(...text.split("\\n").map((line) => ruler.measureText(line).width));
    }"""
    boxes = [(*each["at"], page.evaluate(width, each["text"]), 12 * len(each["text"].split("\n"))) for each in labels]
    assert all(0 < x - wide / 2 < x + wide / 2 < 390 for x, _, wide, _ in boxes)
    for upper, lower in itertools.combinations(sorted(boxes, key=lambda box: box[1]), 2):
        assert abs(upper[0] - lower[0]) >= (upper[2] + lower[2]) / 2 or upper[1] + upper[3] <= lower[1]


def test_a_drag_zooms_and_is_no_click(report, save, visit):
    page = visit(report("mine", save("shop.csv", SHOP), "--min-count", 2))
    x, y = marks(page, "#scatter", "Scatter")[0]["at"]
    page.mouse.move(x - 120, y - 120)
    page.mouse.down()
    page.mouse.move(x - 2, y - 2, steps=4)
    page.mouse.up()
    assert [x, y] not in [dot["at"] for dot in marks(page, "#scatter", "Scatter")]
    assert page.text_content("#chosen") == "milk"
    page.click("#reset")
    assert marks(page, "#scatter", "Scatter")[0]["at"] == pytest.approx([x, y], abs=1)
    page.mouse.click(x, y)
    assert page.text_content("#chosen") == "bread"


def test_after_back_the_menu_and_the_data_agree(report, save, visit):
    lines = save("lines.csv", "order,shop,sku\n1,east,a\n1,east,b\n2,east,a\n3,west,c\n3,west,d\n")
    page = visit(report("mine", lines, *LINES, "--segment-col", "shop", "--min-count", 1))
    assert cells(page)[0][:2] == ["a", "b"]
    choose(page, "#segment", "west")
    page.fill("#search", "nothing")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("body[aria-busy=false]")
    assert page.text_content("#segment option:checked").startswith("west")
    assert (page.input_value("#search"), cells(page)[0][:2]) == ("", ["c", "d"])


def test_items_with_one_label_can_be_told_apart_and_words_match_one_item(report, save, visit):
    labels = save("labels.csv", "sku,name\nA1,red mug\nA2,red mug\nB,red pen\nC,blue mug\n")
    baskets = save("shop.csv", "A1,B\nA1,B\nA1,B\nA2,C\nA2,C\nB,C\n")
    page = visit(report("mine", baskets, "--lines", "--labels", labels, "--min-count", 1))
    page.fill("#item-search", "mug red")
    assert page.locator("#matches button").all_text_contents() == ["red mug A1", "red mug A2"]
    assert {"red mug A1", "red mug A2", "red pen"} < {label["text"] for label in marks(page, "#heat", "Text")}
    page.fill("#search", "red mug")
    assert [row[:2] for row in cells(page)] == [["red mug A1", "red pen B"], ["red mug A2", "blue mug C"]]


def test_a_search_takes_curly_quotes_prefers_the_exact_id_and_opens_every_match(report, save, visit):
    names = ["85123A", "85123a", "CHILDREN'S MUG", "Baker\u2019s T-shirt", *(f"cup {number}" for number in range(40))]
    baskets = "".join(f"85123A,{name}\n" for name in names[1:])
    page = visit(report("mine", save("shop.csv", baskets), "--lines", "--min-count", 1), phone=True)
    for query, item in [
        ("85123a", "85123a"),
        ("85123A", "85123A"),
        ("children\u2019s", "CHILDREN'S MUG"),
        ("baker's t\u2013shirt", "Baker\u2019s T-shirt"),
    ]:
        page.fill("#item-search", query)
        assert page.text_content("#chosen") == item
    page.fill("#search", "children\u2019s")
    assert [row[:2] for row in cells(page)] == [["85123A", "CHILDREN'S MUG"]]

    page.fill("#item-search", "cup")
    page.tap("#matches button:text-is('and 34 more')")
    page.tap("#matches button:text-is('and 4 more')")
    chips = page.locator("#matches button")
    assert sorted(chips.all_text_contents()) == sorted(names[4:])
    chips.last.tap()
    assert page.text_content("#chosen") == chips.last.text_content()
    page.fill("#item-search", "cu")
    assert chips.count() == 7


def test_the_page_goes_by_the_columns_and_not_by_the_command(tmp_path, visit):
    result = freqpairs.rules(pa.table({"items": [["a", "b"], ["a", "b"], ["a"]]}), min_count=1)
    table = result.to_arrow().append_column("discount_risk", pa.array([0.25, 1e-30]))
    rows = ResultRows.of(LocalBackend(), table, [("antecedent", "ascending")])
    file = ReportFile(str(tmp_path / "report.html"))
    file.save(file.render(rows, dataclasses.replace(result.summary, command="novel")))
    page = visit(tmp_path / "report.html")
    assert page.text_content("#title") == "Association rules"
    assert page.locator("#table th").last.text_content() == "Discount risk"
    assert sorted(row[-1] for row in cells(page)) == ["0.250", "1.00e-30"]
