// Fills in the page, and connects its controls.

function describeRun() {
  document.title = `${WORDS.title}: ${run.input}`;
  say("title", WORDS.title);
  say("source", `${run.input} · freqpairs ${run.command} · ${run.finished_at.slice(0, 16).replace("T", " ")} UTC`);
  const entry = ([name, value]) => [element("dt", {}, name), element("dd", {}, value)];
  const numbers = [
    ["Baskets", run.baskets],
    ["Items", run.items],
    [run.segments ? "Frequent items, by segment" : "Frequent items", run.frequent_items],
    [heading(WORDS.rows), run.pairs],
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

function coverage() {
  if (!run.pairs) return `The run found no ${WORDS.rows}. Try a lower --min-count or --min-support, or fewer filters.`;
  const sentences = [];
  if (allRows.length === run.pairs) {
    sentences.push("This page holds the whole result.");
  } else {
    const kinds = { pair_count: "commonest", rank: "best ranked" };
    const kind = (name) => kinds[name] ?? `of highest ${name}`;
    const chosen = data.chosen.by.map((name) => `the ${whole(data.chosen.depth)} ${kind(name)}`);
    sentences.push(
      `This page holds ${whole(allRows.length)} of the ${whole(run.pairs)} ${WORDS.rows}:`,
      `${new Intl.ListFormat("en").format(chosen)}.`,
      `The other ${whole(run.pairs - allRows.length)} are left out of its charts, look-up and table;`,
      "--output writes them all.",
    );
  }
  const absent = run.segments - data.segments.length;
  if (absent > 0) sentences.push(`Segments with no rows here: ${whole(absent)} of ${whole(run.segments)}.`);
  const { names, length } = data.shortened;
  if (names) sentences.push(`Names cut to ${length} characters: ${whole(names)}.`);
  return sentences.join(" ");
}

function offerSegments() {
  const segments = data.segments.map(([name, baskets], position) => ({ name: name ?? "(none)", baskets, position }));
  const option = ({ name, baskets, position }) =>
    new Option(`${name} (${whole(baskets)} baskets)`, position, false, position === 0);
  byId("segment").append(...sorted(segments, ({ name }) => name, false).map(option));
  byId("segments").querySelector("b").textContent = data.segmentColumn;
  byId("segments").hidden = !segments.length;
}

function explore() {
  document.querySelector("main").hidden = false;
  say("table-title", `Table of ${WORDS.rows}`);
  byId("strength").append(...Object.keys(STRENGTHS).map((name) => new Option(name, name)));
  offerSegments();

  const lookup = new Lookup();
  const choose = (item) => {
    byId("item-search").value = "";
    lookup.choose(item);
    byId("lookup").scrollIntoView({ block: "nearest" });
  };
  const columns = [
    itemColumn(WORDS.ends[0], (row) => row.a, choose),
    itemColumn(WORDS.ends[1], (row) => row.b, choose),
    ...data.numbers.map((name) => numberColumn(name)),
  ];
  const table = new Table(byId("table"), columns, { pageSize: 20, sortBy: "pair_count" });

  let rows, drawnWidth;
  const search = () => {
    const matches = matcher(byId("search").value);
    table.show(rows.filter((row) => matches(`${row.a.searched}\n${row.b.searched}`)));
  };
  const draw = async (...charts) => {
    document.body.ariaBusy = true;
    await Promise.all(charts.map((chart) => chart(rows, choose)));
    document.body.ariaBusy = false;
  };
  const drawAll = () => {
    drawnWidth = byId("network").clientWidth;
    draw(drawNetwork, drawHeatMap, drawScatter);
  };
  const showSegment = () => {
    rows = allRows.filter((row) => row.segment === Number(byId("segment").value));
    search();
    lookup.show(rows);
    drawAll();
  };
  byId("search").oninput = search;
  byId("segment").onchange = showSegment;
  byId("strength").onchange = () => draw(drawNetwork);
  showSegment();

  let resizing;
  new ResizeObserver(() => {
    clearTimeout(resizing);
    resizing = setTimeout(() => byId("network").clientWidth !== drawnWidth && drawAll(), 150);
  }).observe(byId("network"));
}

describeRun();
say("coverage", coverage());
byId("coverage").classList.toggle("partial", allRows.length < run.pairs || !run.pairs);
if (allRows.length) explore();
else document.body.ariaBusy = false;
