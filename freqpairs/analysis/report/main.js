// Starts the page: it describes the run, shows the scores or the rows, and connects the controls.

function describeRun() {
  document.title = `${WORDS.title}: ${run.input}`;
  say("title", WORDS.title);
  say("source", `${run.input} · freqpairs ${run.command} · ${run.finished_at.slice(0, 16).replace("T", " ")} UTC`);
  say("meaning", meaning());
  const entry = ([name, value]) => [element("dt", {}, name), element("dd", {}, value)];
  const numbers = [
    ...basketCounts(),
    ["Items", run.items],
    [run.segments ? "Frequent items, by segment" : "Frequent items", run.frequent_items],
    ...(data.scores ? [] : [[heading(WORDS.rows), data.total?.rows ?? 0]]),
    [run.segments ? "Lowest minimum count" : "Minimum count", run.min_count],
    ...(run.segments ? [["Segments", run.segments]] : []),
  ];
  byId("numbers").append(...numbers.map(([name, count]) => element("div", {}, ...entry([name, whole(count)]))));
  byId("notices").append(...run.notices.map((notice) => element("li", {}, notice)));

  const leftOut = Object.entries(run.left_out).map(([why, count]) => `${whole(count)} ${why.replaceAll("_", " ")}`);
  const options = Object.entries(run.options).map(([name, value]) => [`--${name.replaceAll("_", "-")}`, value]);
  const facts = [["Input left out", leftOut.join(", ") || "nothing"], ["Plan", run.plan], ...options];
  byId("facts").append(...facts.flatMap(entry));
}

function basketCounts() {
  if (run.sides) return [["Baskets in the base", run.sides.base], ["Baskets in the focus", run.sides.focus]];
  return [[data.scores ? "Baskets learned from" : "Baskets", run.baskets]];
}

/** Says how much of the result the page holds. */
function coverage() {
  if (!heldRows) return `The run found no ${WORDS.rows}. Try a lower --min-count or --min-support, or fewer filters.`;
  const { total, longestName } = data;
  const where = run.segments ? " of each segment" : "";
  const held = data.isComparison
    ? `the largest rises and falls${where}, and those of each item`
    : `the strongest${where}, and items' best partners`;
  const cut = data.names.filter((name) => name?.endsWith("…") && [...name].length === longestName).length;
  return paragraph(
    heldRows === total.rows
      ? "This page holds the whole result."
      : `This page holds ${whole(heldRows)} of the ${whole(total.rows)} ${WORDS.rows}: ${held}. ` +
        "Each list and chart says what it lacks; --output writes them all.",
    total.segments > segments.length &&
      `It has the ${whole(segments.length)} largest of ${whole(total.segments)} segments.`,
    run.segments > total.segments && `Segments with no ${WORDS.rows}: ${whole(run.segments - total.segments)}.`,
    cut && `Names cut to ${longestName} characters: ${whole(cut)}.`,
  );
}

/**
 * Shows the chosen segment, now and whenever it changes. After Back or a reload, it is the one last chosen.
 * The menu is in order of name, below the first `pinned` entries.
 */
function offerSegments(labels, show, { pinned = 0 } = {}) {
  const menu = byId("segment");
  if (run.segments) {
    const options = labels.map((label, i) => new Option(label, i));
    menu.append(...options.slice(0, pinned), ...sorted(options.slice(pinned), ({ text }) => text, false));
    menu.value = Math.max(0, labels.indexOf(history.state));
    byId("segments").querySelector("b").textContent = data.columns[0];
    byId("segments").hidden = false;
  }
  menu.onchange = () => {
    show(Number(menu.value));
    history.replaceState(labels[menu.value], "");
  };
  show(Number(menu.value));
}

/** Returns a test of rows. The query's words must all be in one item, but "one + another" finds the pair of two. */
function searchFor(query, segment) {
  if (!query.trim()) return () => true;
  const itemsMatching = (text) => new Set(matching(segment.items, text));
  // The whole query is always tried, because a name may have a plus in it.
  const matches = itemsMatching(query);
  const hasItem = ({ a, b }) => matches.has(a) || matches.has(b);
  const plus = query.indexOf("+");
  if (plus < 0) return hasItem;
  const one = itemsMatching(query.slice(0, plus));
  const other = itemsMatching(query.slice(plus + 1));
  const isPair = ({ a, b }) => (one.has(a) && other.has(b)) || (one.has(b) && other.has(a));
  return (row) => hasItem(row) || isPair(row);
}

/** The rows that the search finds. Above them goes a note of how far down no row of the result is missing. */
function searched(rows, order, segment) {
  const isFound = searchFor(byId("search").value, segment);
  const isRanked = holdsOrder(data.orders.segment, order);
  const certain = isRanked ? rows.slice(0, segment.depth).filter(isFound).length : 0;
  const note = certain
    ? `By ${orderInWords(order)}, the true top ${whole(certain)} come first; after those, rows may be missing.`
    : "Rows may be missing anywhere in this list.";
  say("table-note", isPartial(segment) ? `${heldOf(segment)} ${note}` : "");
  return rows.filter(isFound);
}

/** Shows the charts, the look-up and the table. */
function showRows() {
  document.querySelector("main").hidden = false;
  say("table-title", `Table of ${WORDS.rows}`);
  say("table-hint", columnMeanings());
  for (const section of document.querySelectorAll(data.isComparison ? ".of-one-side" : ".of-two-sides")) {
    section.hidden = true;
  }
  byId("strength").append(...Object.keys(STRENGTHS).map((name) => new Option(name, name)));

  let segment, drawnWidth;
  const lookup = new Lookup();
  const choose = (record) => {
    byId("item-search").value = "";
    lookup.open(record);
  };
  const columns = [
    itemColumn(WORDS.items[0], (row) => row.a, choose),
    itemColumn(WORDS.items[1], (row) => row.b, choose),
    ...data.numbers.map((name) => numberColumn(name)),
  ];
  const narrow = (rows, order) => searched(rows, order, segment);
  const sortBy = data.isComparison ? LARGEST_CHANGES : "pair_count";
  const table = new Table(byId("table"), columns, { pageSize: 20, sortBy, narrow });
  const lists = data.isComparison ? changeLists(choose) : [];
  const allCharts = data.isComparison ? [drawSides] : [drawNetwork, drawHeatMap, drawScatter];

  const draw = async (...charts) => {
    document.body.ariaBusy = true;
    await Promise.all(charts.map((chart) => chart(segment, choose)));
    document.body.ariaBusy = false;
  };
  const drawAll = () => {
    drawnWidth = byId("scatter").clientWidth;
    draw(...allCharts);
  };
  byId("search").oninput = () => table.refresh();
  byId("strength").onchange = () => draw(drawNetwork);
  byId("reset").onclick = async () => (await views.get("scatter")).reset();
  byId("download").onclick = () => download(table.rows, `${WORDS.rows}${isPartial(segment) ? "-partial" : ""}.csv`);
  const labels = segments.map(({ position, baskets }) => `${segmentName(position)} (${whole(baskets)} baskets)`);
  offerSegments(labels, (chosen) => {
    segment = segments[chosen];
    table.show(segment.rows);
    lookup.show(segment);
    for (const list of lists) list.show(segment);
    drawAll();
  });

  let resizing;
  new ResizeObserver(() => {
    clearTimeout(resizing);
    resizing = setTimeout(() => byId("scatter").clientWidth !== drawnWidth && drawAll(), 150);
  }).observe(byId("scatter"));
}

describeRun();
if (data.scores) {
  showScores();
} else {
  say("coverage", coverage());
}
byId("coverage").classList.toggle("partial", !heldRows || heldRows < data.total.rows);
if (heldRows) {
  showRows();
} else {
  document.body.ariaBusy = false;
}
