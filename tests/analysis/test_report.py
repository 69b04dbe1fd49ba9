import datetime
import json
import os
import re
import shutil
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect, sync_playwright

import freqpairs
from freqpairs.analysis.report import Report, content
from freqpairs.errors import RunError, UsageError

SHOP = "milk,bread\n" * 5 + "milk,tea\n" * 3 + "Crème,tea\n" * 2 + "bread\n" * 2
HOSTILE = ["</script><img src=//127.0.0.1/x onerror=alert(1)>", "<b>x</b>", "$$x$$", "%{y}", "@x $data", "<!--<script>"]
FLAGS = "gpu", "quic", "background-networking", "component-update", "sync"
# Canvas text leaves nothing in the document to look at.
RECORD_DRAWN_TEXT = """
    window.drawn = [];
    const fillText = CanvasRenderingContext2D.prototype.fillText;
    CanvasRenderingContext2D.prototype.fillText = function (text, ...rest) {
        drawn.push(text);
        fillText.call(this, text, ...rest);
    };
"""
FIRST_MARK = """([chart, kind]) => {
    const plot = Bokeh.index.roots.find((view) => view.el.closest(chart));
    const { data } = plot.model.renderers.find((each) => each.glyph.type === kind).data_source;
    const { left, top } = plot.canvas_view.el.getBoundingClientRect();
    return [left + plot.frame.x_scale.compute(data.x[0]), top + plot.frame.y_scale.compute(data.y[0])];
}"""


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if "CI" in os.environ else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[f"--disable-{flag}" for flag in FLAGS])


@pytest.fixture
def visit(browser):
    """Open a report. The test fails if the page logs an error, opens a dialog or requests anything."""
    context, faults = browser.new_context(offline=True), []
    context.add_init_script(RECORD_DRAWN_TEXT)

    def open_page(path, width=1280):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 900})
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        page.wait_for_selector("body[aria-busy=false]")
        return page

    yield open_page
    context.close()
    assert faults == []


@pytest.fixture
def report(cli, tmp_path):
    def write(*arguments):
        path = tmp_path / "report.html"
        outcome = cli(*arguments, "--report", path, output=False)
        assert outcome.status == 0, outcome.err
        return path

    return write


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


def cells(page, table="#table"):
    return page.locator(f"{table} tbody tr").evaluate_all(
        "(rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
    )


def hover(page, chart, kind):
    page.locator(chart).scroll_into_view_if_needed()
    page.evaluate("new Promise(requestAnimationFrame)")  # the scroll hides the tooltip in the next frame
    page.mouse.move(*page.evaluate(FIRST_MARK, [chart, kind]))
    expect(page.locator("#tip")).to_be_visible()
    return page.text_content("#tip b")


def test_numbers_search_sort_and_look_up(report, save, visit):
    page = visit(report("mine", save("shop.csv", SHOP), "--min-count", 2))
    assert page.locator("#numbers dd").all_text_contents() == ["12", "4", "4", "3", "2"]
    assert page.text_content("#coverage") == "This page holds the whole result."
    assert cells(page)[0] == ["bread", "milk", "5", "7", "8", "41.7%", "71.4%", "62.5%", "1.07"]

    for lifts in (["2.40", "1.07", "0.900"], ["0.900", "1.07", "2.40"]):
        page.click("#table th:has-text('Lift') button")
        assert [row[-1] for row in cells(page)] == lifts
    page.fill("#search", "TEA creme")
    assert [row[:2] for row in cells(page)] == [["Crème", "tea"]]
    page.fill("#search", "caviar")
    assert cells(page) == []

    page.fill("#item-search", "te")
    assert cells(page, "#partners") == [["milk", "3", "60.0%", "0.900"], ["Crème", "2", "40.0%", "2.40"]]
    page.click("#partners td button:text('milk')")
    assert cells(page, "#partners") == [["bread", "5", "62.5%", "1.07"], ["tea", "3", "37.5%", "0.900"]]
    page.fill("#item-search", "caviar")
    assert page.text_content("#chosen") == "No such item on this page"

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
    page = visit(path, width=360)
    long = f"{'n' * 119}… b"
    assert [row[:2] + row[-2:] for row in cells(page)] == [
        ["<b>apple</b> a", long, "∞", "–"],  # noqa: RUF001
        [long, "<b>apple</b> a", "∞", "–"],  # noqa: RUF001
    ]
    assert "Names cut to 120 characters: 1." in page.text_content("#coverage")
    assert page.evaluate("document.documentElement.scrollWidth") == 360

    page.select_option("#segment", label="<i> (2 baskets)")
    page.wait_for_selector("body[aria-busy=false]")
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


def test_a_large_result_keeps_the_commonest_and_the_highest_lift(report, save, visit):
    crowd = (",".join(f"i{number}" for number in range(200)) + "\n") * 3
    page = visit(report("mine", save("wide.csv", crowd + "rare,tied\n"), "--lines", "--min-count", 1))
    coverage = page.text_content("#coverage")
    assert "3,001 of the 19,901 pairs: the 3,000 commonest and the 3,000 of highest lift" in coverage
    assert "The other 16,900 are left out" in coverage
    page.click("#table nav button:text('Next')")
    assert page.text_content("#table nav span") == "21 to 40 of 3,001"
    page.click("#table th:has-text('Lift') button")
    assert cells(page)[0][:2] == ["rare", "tied"]


def test_long_names_cannot_make_the_page_large(report, save):
    baskets = "".join(f"{'<' * 300}{number}a,{'<' * 300}{number}b\n" for number in range(2000))
    path = report("mine", save("long.csv", baskets), "--lines", "--min-count", 1)
    data = data_of(path)
    assert 100 < len(data["rows"]) == data["chosen"]["depth"] < 2000
    assert len(data["items"]) == data["shortened"]["names"] == 2 * len(data["rows"])
    assert path.stat().st_size < content.MOST_BYTES + 1_600_000


def test_the_library_writes_dates_and_replaces_only_its_own_report(spark, tmp_path, monkeypatch):
    days = [datetime.date(2026, 3, 1), datetime.date(2026, 3, 2)]
    path = tmp_path / "new" / "report.html"
    pq.write_table(pa.table({"days": [days]}), tmp_path / "in.parquet")
    with freqpairs.mine(freqpairs.read(spark, tmp_path / "in.parquet"), item_col="days", min_count=1) as result:
        result.report(path)
        earlier = path.read_bytes() + b"stale"
        path.write_bytes(earlier)

        def disk_full(*_):
            raise OSError(28, "No space left on device")

        with monkeypatch.context() as patch, pytest.raises(RunError, match="No space left"):
            patch.setattr(type(path), "replace", disk_full)
            result.report(path)
        assert path.read_bytes() == earlier
        assert list(path.parent.iterdir()) == [path]

        result.report(path)
    assert not path.read_bytes().endswith(b"stale")
    assert data_of(path)["items"] == [["2026-03-01", None], ["2026-03-02", None]]


@pytest.mark.parametrize(
    ("path", "command", "message"),
    [
        ("report.html", "profile", "mine, rules or recommend"),
        ("s3a://bucket/report.html", "mine", "is a URL"),
        (".", "mine", "is a folder"),
        ("new/", "mine", "is a folder"),
        ("notes.html", "mine", "is not a freqpairs report"),
        ("notes.html/report.html", "mine", "Choose another folder"),
    ],
)
def test_refusals(path, command, message, save, tmp_path, monkeypatch):
    notes = save("notes.html", "<!doctype html>\n<p>mine")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match=message):
        Report(path, command)
    assert list(tmp_path.iterdir()) == [notes]


def test_a_missing_extra_is_refused_before_the_input_is_read(cli, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "bokeh", None)
    outcome = cli("mine", tmp_path / "absent.csv", "--min-count", 1, "--report", tmp_path / "report.html")
    outcome.refused("Bokeh", 'pip install ".[report]"')
