// The three charts. Names are drawn by text glyphs, because Bokeh's axis labels would read "$$x$$" as mathematics.

const FONT = "system-ui, sans-serif";
const [TEAL, PALE, RUST] = [[11, 107, 120], [240, 242, 240], [196, 88, 40]];
const rgb = (colour) => `rgb(${colour.map(Math.round).join(",")})`;
const TEXT = { text_font: FONT, text_font_size: "11px", text_color: "#1c2733" };

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `11px ${FONT}` });
const textWidth = (text) => ruler.measureText(text).width;
const views = new Map();

function figure(options) {
  return Bokeh.Plotting.figure({ tools: [], toolbar_location: null, outline_line_color: null, ...options });
}

/** A figure without axes whose coordinates are pixels from the bottom left. */
function pixelFigure(width, height) {
  const ranges = { x_range: [0, width], y_range: [0, height] };
  return figure({ width, height, ...ranges, x_axis_type: null, y_axis_type: null, min_border: 0 });
}

/** Adds one mark for each record. A property that is a function is taken from the record. */
function marks(plot, shape, records, properties) {
  const [columns, glyph] = [{}, {}];
  for (const [name, value] of Object.entries(properties)) {
    if (typeof value === "function") columns[name] = records.map(value);
    glyph[name] = typeof value === "function" ? { field: name } : value;
  }
  return plot[shape]({ ...glyph, source: new Bokeh.ColumnDataSource({ data: columns }) });
}

/** Each layer has a `renderer`, its `records`, a `tip` and perhaps a `click`. The first layer that is hit counts. */
function mount(id, plot, layers) {
  let hit = null;
  const inspect = () => {
    const layer = layers.find(({ renderer }) => renderer.data_source.inspected.indices.length);
    hit = layer && { layer, record: layer.records[layer.renderer.data_source.inspected.indices[0]] };
    if (hit) showTip(layer.tip(hit.record));
    else hideTip();
    byId(id).style.cursor = layer?.click ? "pointer" : "";
  };
  const renderers = layers.map(({ renderer }) => renderer);
  plot.add_tools(new Bokeh.HoverTool({ renderers, tooltips: null, visible: false, callback: { execute: inspect } }));
  byId(id).onclick = () => hit?.layer.click?.(hit.record);

  const previous = views.get(id);
  const view = Promise.resolve(previous).then((old) => {
    old?.remove();
    byId(id).replaceChildren();
    byId(id).style.height = `${plot.height}px`;
    return Bokeh.Plotting.show(plot, byId(id));
  });
  views.set(id, view);
  return view;
}

function pairTip(row) {
  const names = recommending ? ["pair_count", "score"] : ["pair_count", "support", "lift"];
  const title = `${row.a.full} ${recommending ? "→" : "+"} ${row.b.full}`;
  return [title, ...names.map((name) => `${heading(name)}: ${formatted(name, row[name])}`)];
}

const STRENGTHS = recommending
  ? { "Highest score": (row) => row.score, Commonest: (row) => row.pair_count }
  : {
      "Most baskets beyond chance": (row) => row.pair_count * (1 - 1 / row.lift),
      "Highest lift": (row) => row.lift,
      Commonest: (row) => row.pair_count,
    };

/** The box that holds an item's dot and, under it, its name. */
function networkNode(item) {
  const lines = wrapped(item.name, 18);
  const width = Math.max(40, ...lines.map(textWidth)) + 10;
  return { item, text: lines.join("\n"), width, height: 30 + 14 * lines.length };
}

function drawNetwork(rows, choose) {
  const longNames = rows.filter((row) => row.a.name.length > 18).length > rows.length / 2;
  const [width, height] = [byId("network").clientWidth, longNames ? 640 : 440];
  const [nodeOf, links, weight] = [new Map(), [], weights(rows)];
  let room = 0.47 * width * height; // any fuller, and names cover each other
  for (const row of undirected(sorted(rows, STRENGTHS[byId("strength").value]))) {
    const added = [row.a, row.b].filter((item) => !nodeOf.has(item)).map(networkNode);
    for (const node of added) room -= node.width * node.height;
    if (links.length && (room < 0 || links.length >= width / 17)) break;
    for (const node of added) nodeOf.set(node.item, node);
    links.push(row);
  }
  const nodes = [...nodeOf.values()];
  const ends = (row) => [nodeOf.get(row.a), nodeOf.get(row.b)];
  layOut(nodes, links.map(ends), width, height);
  for (const node of nodes) node.y += node.height / 2 - 12; // from the middle of the box to its dot

  const mostBaskets = Math.max(...links.map((row) => row.pair_count));
  const heaviest = Math.max(...nodes.map((node) => weight.get(node.item)));
  const size = (node) => 8 + 12 * Math.sqrt(weight.get(node.item) / heaviest);
  const plot = pixelFigure(width, height);
  const lines = marks(plot, "segment", links, {
    x0: (row) => ends(row)[0].x, y0: (row) => ends(row)[0].y,
    x1: (row) => ends(row)[1].x, y1: (row) => ends(row)[1].y,
    line_width: (row) => 1 + (4 * row.pair_count) / mostBaskets, line_color: rgb(TEAL), line_alpha: 0.3,
  });
  const dots = marks(plot, "scatter", nodes, {
    x: (node) => node.x, y: (node) => node.y, size, fill_color: rgb(TEAL), line_color: "white",
  });
  marks(plot, "text", nodes, {
    x: (node) => node.x, y: (node) => node.y - size(node) / 2 - 2, text: (node) => node.text,
    ...TEXT, text_align: "center", text_baseline: "top", text_line_height: 1,
    background_fill_color: "white", background_fill_alpha: 0.75,
  });
  say("network-hint", `The top ${links.length}. A thicker line means more baskets. Click a dot to look its item up.`);
  return mount("network", plot, [
    { renderer: dots, records: nodes, tip: (node) => [node.item.full], click: (node) => choose(node.item) },
    { renderer: lines, records: links, tip: pairTip },
  ]);
}

/** Lift runs both ways from 1 on a log scale. A score runs from its lowest value to its highest. */
function colourScale(rows) {
  const mix = (to, share) => rgb(PALE.map((from, i) => from + (to[i] - from) * Math.min(1, Math.max(0, share))));
  const values = rows.map((row) => row[measure]).filter(Number.isFinite);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [1, 1];
  if (recommending) {
    const colour = (score) => mix(TEAL, 0.1 + 0.9 * (high > low ? (score - low) / (high - low) : 1));
    return { low, high, colour, stops: [mix(TEAL, 0.1), rgb(TEAL)] };
  }
  const reach = Math.max(2, high, 1 / low);
  const colour = (lift) => mix(lift < 1 ? RUST : TEAL, Math.abs(Math.log(lift)) / Math.log(reach));
  return { low: 1 / reach, high: reach, colour, stops: [RUST, PALE, TEAL].map(rgb) };
}

function drawHeatMap(rows, choose) {
  const width = byId("heat").clientWidth;
  const narrow = width < 450;
  const shown = commonestItems(rows).slice(0, narrow ? 12 : 20);
  const name = (item) => shortened(item.name, narrow ? 14 : 22);
  const margin = Math.min(width / 2, Math.max(...shown.map((item) => textWidth(name(item)))) + 10);
  const side = Math.min(44, (width - margin) / shown.length, (560 - margin) / shown.length);
  const extent = side * shown.length;
  const left = margin + (width - margin - extent) / 2;
  const x = (item) => left + side * (shown.indexOf(item) + 0.5);
  const y = (item) => extent - side * (shown.indexOf(item) + 0.5);

  const among = rows.filter((row) => shown.includes(row.a) && shown.includes(row.b) && row[measure] !== null);
  const cells = recommending ? among : undirected(among).flatMap((row) => [row, { ...row, a: row.b, b: row.a }]);
  const scale = colourScale(among);
  const plot = pixelFigure(width, Math.ceil(extent + margin));
  const renderer = marks(plot, "rect", cells, {
    x: (row) => x(row.b), y: (row) => y(row.a), width: side, height: side,
    fill_color: (row) => scale.colour(row[measure]), line_color: "white",
  });
  const label = { text: name, ...TEXT, text_baseline: "middle" };
  marks(plot, "text", shown, { x: left - 6, y, ...label, text_align: "right" });
  marks(plot, "text", shown, { x, y: extent + 6, ...label, angle: Math.PI / 2 });

  const bar = element("i");
  bar.style.background = `linear-gradient(to right, ${scale.stops.join(",")})`;
  byId("legend").replaceChildren(`${heading(measure)} ${precise(scale.low)}`, bar, precise(scale.high));
  const meaning = recommending
    ? "Each row is an item, and darker cells are its better partners."
    : "Teal pairs meet more often than chance would have it, and orange pairs less often.";
  say("heat-hint", `${meaning} A white cell is a pair that this page does not hold.`);
  return mount("heat", plot, [{ renderer, records: cells, tip: pairTip, click: (row) => choose(row.a) }]);
}

/** Round ticks for a log axis, or null if the values suit a linear one. */
function logTicks(values) {
  const [low, high] = [Math.log10(Math.min(...values)), Math.log10(Math.max(...values))];
  if (!Number.isFinite(low) || high - low < 1) return null;
  const steps = high - low < 3 ? [1, 2, 5] : [1];
  const powers = Array.from({ length: Math.ceil(high - low) + 2 }, (_, i) => Math.floor(low) + i);
  return powers.flatMap((power) => steps.map((step) => Number(`${step}e${power}`)));
}

function drawScatter(rows, choose) {
  const all = recommending ? rows : undirected(rows);
  const points = all.filter((row) => Number.isFinite(row[measure]));
  const x = (row) => (recommending ? row.pair_count : 100 * row.support);
  const y = (row) => row[measure];
  const [xTicks, yTicks] = [logTicks(points.map(x)), logTicks(points.map(y))];
  const width = byId("scatter").clientWidth;
  const plot = figure({
    width,
    height: Math.min(560, width + 20),
    x_axis_type: xTicks ? "log" : "linear",
    y_axis_type: yTicks ? "log" : "linear",
    x_axis_label: recommending ? heading("pair_count") : "Support (% of baskets)",
    y_axis_label: heading(measure),
    // On a touch screen, a drag has to scroll the page.
    ...(matchMedia("(pointer: coarse)").matches ? {} : { tools: "box_zoom,reset", toolbar_location: "above" }),
  });
  plot.toolbar.logo = null;
  for (const [axis, ticks] of [[plot.xaxes[0], xTicks], [plot.yaxes[0], yTicks]]) {
    if (ticks) axis.ticker = new Bokeh.FixedTicker({ ticks });
    axis.setv({
      formatter: new Bokeh.BasicTickFormatter({ use_scientific: false }),
      axis_label_text_font: FONT, axis_label_text_font_style: "normal", major_label_text_font: FONT,
      axis_line_color: "#c3ccd4", major_tick_line_color: "#c3ccd4", minor_tick_line_color: null,
    });
  }
  for (const grid of plot.grids) grid.setv({ ticker: [plot.xaxes, plot.yaxes][grid.dimension][0].ticker });
  if (!recommending) {
    plot.add_layout(new Bokeh.Span({ location: 1, dimension: "width", line_color: rgb(RUST), line_dash: "dashed" }));
  }
  const crowded = points.length > 1000;
  const renderer = marks(plot, "scatter", points, {
    x, y, size: crowded ? 5 : 8, fill_color: rgb(TEAL), fill_alpha: crowded ? 0.3 : 0.55, line_color: null,
  });
  const meaning = recommending
    ? "Each dot is a recommendation."
    : "Each dot is a pair: commoner to the right, more closely tied towards the top. A lift of 1 is chance.";
  const missing = all.length - points.length;
  const partial = allRows.length < run.pairs ? " Gaps may be rows that this page leaves out." : "";
  say("scatter-title", recommending ? "Score against count" : "Support against lift");
  say("scatter-hint", `${meaning}${partial}${missing ? ` Not drawn: ${whole(missing)} with no finite score.` : ""}`);
  return mount("scatter", plot, [{ renderer, records: points, tip: pairTip, click: (row) => choose(row.a) }]);
}
