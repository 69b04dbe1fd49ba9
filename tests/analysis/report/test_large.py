"""What the page says of a result that it cannot hold whole, checked against that result."""

import hashlib
import re
from collections import Counter, defaultdict

import numpy as np
import pyarrow as pa
import pytest
from playwright.sync_api import expect

import freqpairs
from freqpairs.analysis.report import ReportFile, choice, content
from freqpairs.backends.local import LocalBackend
from freqpairs.stages.result_rows import ResultRows
from tests.analysis.report.pages import ORDERS, cells, choose, data_of, downloaded, marks, orders

ENDS = {"mine": ("item_a", "item_b"), "rules": ("antecedent", "consequent"), "recommend": ("item", "partner")}


@pytest.fixture
def counted(tmp_path, monkeypatch):
    """The whole result, and a report with room for a part of it."""

    def run(command, data=None, most_rows=2500, **options):
        monkeypatch.setattr(content, "MOST_ROWS", most_rows)
        monkeypatch.setattr(choice, "BATCH_ROWS", 500)
        with getattr(freqpairs, command)(
            orders() if data is None else data, **ORDERS, min_count=1, **options
        ) as result:
            result.report(tmp_path / "report.html")
            return result.to_arrow().to_pylist(), tmp_path / "report.html"

    return run


def best(rows, order, count):
    return sorted((row[order] for row in rows), reverse=order != "rank")[:count]


def held_rows(data):
    def names(kind, positions):
        return [data["names"][int(data[kind][int(position)])] for position in positions]

    columns = {name: data[f"row.{name}"] for name in data["numbers"]}
    columns |= {end: names("item.id", data[f"row.{side}"]) for end, side in zip(data["itemColumns"], "ab", strict=True)}
    columns["shop"] = names("segment.name", data["item.segment"][data["row.a"].astype(int)])
    return pa.table(columns).to_pylist()


def lists_of(rows, command):
    lists = defaultdict(list)
    for row in rows:
        lists[row["shop"]].append(row)
        for end in ENDS[command][: 1 + (command == "mine")]:
            lists[row["shop"], row[end]].append(row)
    return lists


@pytest.mark.parametrize(("command", "most_rows"), [("mine", 4000), ("rules", 500), ("recommend", 2500)])
def test_every_list_starts_with_the_true_best(command, most_rows, counted):
    rows, path = counted(command, most_rows=most_rows, segment_col="shop", measures="jaccard", partitions=5)
    data = data_of(path)
    whole, held = lists_of(rows, command), lists_of(held_rows(data), command)
    assert most_rows / 2 < len(data["row.a"]) <= most_rows < len(rows) == data["total"]["rows"]
    shops = [data["names"][int(name)] for name in data["segment.name"]]
    assert shops == ["big", "small", "tiny"][: len(shops)]
    for shop, total, depth in zip(shops, data["segment.rows"], data["segment.depth"].astype(int), strict=True):
        assert total == len(whole[shop]) and depth >= 10
        for order in set(data["orders"]["segment"]) - {"excess"}:
            assert best(held[shop], order, depth) == best(whole[shop], order, depth)
    items = (data[f"item.{name}"].astype(int) for name in ("segment", "id", "partners", "depth"))
    for segment, name, total, depth in zip(*items, strict=True):
        key = shops[segment], data["names"][name]
        assert total == len(whole[key])
        assert depth >= min(3, total) or most_rows == 500
        for order in data["orders"]["item"]:
            assert best(held[key], order, depth) == best(whole[key], order, depth)


@pytest.mark.slow
def test_the_page_is_the_same_wherever_the_rows_lie(backend, source, counted, tmp_path):
    rows, path = counted("mine", source(orders(300)), most_rows=1500, segment_col="shop", partitions=3)
    first = held_rows(data_of(path))

    table = pa.Table.from_pylist(rows).take(np.random.default_rng(1).permutation(len(rows)))
    local, parts = LocalBackend(), [[table[:7], table[:0], table[7:900]], [], [table[900:]]]
    result = freqpairs.mine(orders(300), **ORDERS, min_count=1, segment_col="shop")
    scattered = ResultRows.of(local, table, result._answer.rows.order)._replace(tables=local.parallelize(parts))
    file = ReportFile(str(path))
    file.save(file.render(scattered, result.summary))
    assert held_rows(data_of(path)) == first


def test_a_look_up_gives_the_best_partners_and_says_of_how_many(counted, visit):
    rows, path = counted("mine")
    page = visit(path)
    assert f"of the {len(rows):,} pairs" in page.text_content("#coverage")
    for order, title, column in ("lift", "Lift", 3), ("pair_count", "Baskets with both", 1):
        page.click(f"#partners th:has-text('{title}') button")
        for item in "i20", "i77", "i149":
            partners = [row for row in rows if item in (row["item_a"], row["item_b"])]
            page.fill("#item-search", item)
            shown = [float(row[column]) for row in cells(page, "#partners")]
            note = f"The best {len(shown)} of its {len(partners)} partners, by {title.lower()}."
            assert page.text_content("#partners-note") == note
            assert shown == pytest.approx(best(partners, order, max(3, len(shown))), rel=0.005)
    page.click("#partners th:has-text('Baskets with both') button")
    assert page.text_content("#partners-note").endswith("Those that this page lacks may come before them.")

    assert f"of the {len(rows):,} pairs" in page.text_content("#scatter-note")
    commonest = {label["text"] for label in marks(page, "#heat", "Text")}
    among = [row for row in rows if {row["item_a"], row["item_b"]} <= commonest]
    assert (len(commonest), len(marks(page, "#heat", "Rect"))) == (20, 2 * len(among))
    assert page.text_content("#heat-hint").endswith("A white cell is not a pair of the result.")


def test_a_segment_starts_with_its_strongest_rules(counted, visit):
    rows, path = counted("rules", segment_col="shop")
    page = visit(path)
    choose(page, "#segment", "small")
    rules = [row for row in rows if row["shop"] == "small"]
    for order in "confidence", "lift":
        page.click(f"#table th:has-text('{order}') button")
        note = page.text_content("#table-note")
        certain = int(re.search(rf"segment's {len(rules):,} rules. By {order}, the true top (\d+) come first", note)[1])
        name, saved = downloaded(page)
        assert [float(row[order]) for row in saved[:certain]] == best(rules, order, max(20, certain))
        assert float(cells(page)[0][-1]) == pytest.approx(float(saved[0]["lift"]), rel=0.005)
    assert name == "rules-partial.csv"
    page.click("#table nav button:text('Next')")
    assert page.text_content("#table nav span") == f"21 to 40 of {len(saved):,}"
    page.fill("#search", "i0")
    assert "missing" in page.text_content("#table-note")
    page.click("#table th:has-text('It also has') button")
    assert page.text_content("#table-note").endswith("Rows may be missing anywhere in this list.")


def test_recommendations_know_the_commonest_items(counted, visit):
    rows, path = counted("recommend", most_rows=400, rank_by="lift")
    page = visit(path)
    counts = Counter(sku for _, sku in {(line["order"], line["sku"]) for line in orders().to_pylist()})
    shown = [counts[label["text"]] for label in marks(page, "#heat", "Text")]
    assert shown == sorted(counts.values(), reverse=True)[:20]
    assert page.text_content("#heat-title").startswith("The commonest items")
    assert "Cells and items may be missing." in page.text_content("#heat-hint")
    page.fill("#item-search", "i40")
    assert page.text_content("#partners-note") == "The best 3 of its 10 partners, by rank."
    assert [row[0] for row in cells(page, "#partners")] == [row["partner"] for row in rows if row["item"] == "i40"][:3]


def test_ten_thousands_of_rows_are_held_whole(report, save, visit):
    path = report(
        "mine", save("wide.csv", ",".join(f"i{number}" for number in range(400))), "--lines", "--min-count", 1
    )
    page = visit(path)
    assert page.text_content("#coverage") == "This page holds the whole result."
    assert page.text_content("#table nav span") == "1 to 20 of 79,800"
    assert page.text_content("#chosen-hint").startswith("All 399 partners.")
    assert path.stat().st_size < 2_000_000


def test_a_zoom_brings_back_the_thinned_dots_and_has_ticks_of_its_own(counted, visit):
    rows, path = counted("mine", orders(3000, 200), most_rows=100_000)
    page = visit(path)
    axes = """() => {
        const { model } = Bokeh.index.roots.find((view) => view.el.closest("#scatter"));
        return [[model.x_range, model.below], [model.y_range, model.left]].map(([{ start, end }, [axis]]) =>
            [start, end, axis.ticker.ticks.filter((tick) => start <= tick && tick <= end)]);
    }"""
    thinned = marks(page, "#scatter", "Scatter")
    assert f"one is drawn: {len(thinned):,} of {len(rows):,}" in page.text_content("#scatter-note")
    unzoomed = page.evaluate(axes)

    x, y = np.median([dot["at"] for dot in thinned], axis=0)
    page.mouse.move(x - 25, y - 25)
    page.mouse.down()
    page.mouse.move(x + 25, y + 25, steps=3)
    page.mouse.up()
    expect(page.locator("#scatter-note")).to_be_empty()
    (left, right, x_ticks), (bottom, top, y_ticks) = page.evaluate(axes)
    assert min(len(x_ticks), len(y_ticks)) >= 3

    def in_view(dots):
        return sorted((x, y) for x, y in dots if left <= x <= right and bottom <= y <= top)

    expected = in_view((100 * row["support"], row["lift"]) for row in rows)
    assert sorted((dot["x"], dot["y"]) for dot in marks(page, "#scatter", "Scatter")) == expected
    assert len(expected) > len(in_view((dot["x"], dot["y"]) for dot in thinned))

    page.click("#reset")
    expect(page.locator("#scatter-note")).to_contain_text(f"{len(thinned):,} of")
    assert page.evaluate(axes) == unzoomed


def test_a_pairs_mark_shows_that_pair_even_if_the_list_lacks_it(counted, visit):
    rows, path = counted("mine")
    page = visit(path)
    cell = min(marks(page, "#heat", "Rect"), key=lambda cell: (cell["y"], -cell["x"]))
    page.mouse.click(*cell["at"])
    one, other = page.locator("#pair button").all_text_contents()
    names = [label["text"] for label in marks(page, "#heat", "Text")]
    assert one == names[-1] and other in names[-3:]
    [row] = [row for row in rows if {row["item_a"], row["item_b"]} == {one, other}]
    count, _, lift = page.locator("#pair dd").all_text_contents()
    assert (int(count), float(lift)) == (row["pair_count"], pytest.approx(row["lift"], rel=0.005))
    assert page.text_content("#chosen") == one
    assert other not in [partner for partner, *_ in cells(page, "#partners")]

    page.click(f"#pair button:text-is('{other}')")
    assert page.text_content("#chosen") == other
    expect(page.locator("#pair")).to_be_hidden()


def test_a_tap_on_a_small_phone_shows_the_name_and_the_note_of_a_partial_list(counted, visit):
    labels = {f"i{number}": f"A product with a name that takes three lines, number {number}" for number in range(150)}
    _, path = counted("mine", most_rows=4000, labels=pa.table({"id": list(labels), "name": list(labels.values())}))
    page = visit(path, phone=True)
    page.set_viewport_size({"width": 390, "height": 560})
    choose(page, "#strength", "Highest lift")  # The commonest items have whole lists, which need no note.
    page.tap("#partners th:has-text('Lift') button")
    for tap in (
        lambda: page.touchscreen.tap(*marks(page, "#network", "Scatter")[0]["at"]),  # from above
        lambda: page.locator("#partners td button").last.tap(),  # from the end of the list itself
        lambda: page.locator("#table td button").last.tap(),  # from below
    ):
        tap()
        assert page.locator("#answer").bounding_box()["height"] > 560
        expect(page.locator("#chosen")).to_be_in_viewport(ratio=1)
        expect(page.locator("#partners-note")).to_be_in_viewport(ratio=1)


def test_long_names_cannot_make_the_page_large(report, save, visit, monkeypatch):
    monkeypatch.setattr(content, "MOST_BYTES", 100_000)
    noise = [hashlib.shake_128(bytes(number)).hexdigest(300) for number in range(2000)]
    path = report("mine", save("long.csv", "".join(f"{x}a,{x}b\n" for x in noise)), "--lines", "--min-count", 1)
    data = data_of(path)
    assert 100 < len(data["row.a"]) < 2000 == data["total"]["rows"]
    assert len(data["item.id"]) == 2 * len(data["row.a"])  # names that are cut alike stay apart
    assert {len(name) for name in data["names"]} == {120}
    assert path.stat().st_size < 100_000 + 1_600_000

    page = visit(path)
    page.fill("#item-search", "absent")
    assert page.text_content("#chosen") == "No such item on this page"
    assert page.text_content("#matches > small") == f"This page has {len(data['item.id']):,} of the 4,000 items."


def test_of_too_many_segments_the_page_has_the_largest(counted, visit, monkeypatch):
    monkeypatch.setattr(choice, "MOST_SEGMENTS", 2)
    _, path = counted("mine", orders(200, 10), segment_col="shop")
    page = visit(path)
    assert [option.split()[0] for option in page.locator("#segment option").all_text_contents()] == ["big", "small"]
    assert page.text_content("#coverage").endswith("It has the 2 largest of 3 segments.")
