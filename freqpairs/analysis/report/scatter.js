// Draws a dot for each pair, by how common it is and how closely its items are tied.

const MOST_DOTS = 5000;

/** There may be too many values to pass as arguments. */
function extent(values) {
  return [values.reduce((x, y) => Math.min(x, y), Infinity), values.reduce((x, y) => Math.max(x, y), -Infinity)];
}

/** Round ticks for a log axis, or null if the values suit a linear one. */
function logTicks(values) {
  const [low, high] = extent(values).map(Math.log10);
  if (!Number.isFinite(low) || high - low < 1) return null;
  const steps = high - low < 3 ? [1, 2, 5] : [1];
  const powers = Array.from({ length: Math.ceil(high - low) + 2 }, (_, i) => Math.floor(low) + i);
  return powers.flatMap((power) => steps.map((step) => Number(`${step}e${power}`)));
}

/** One point for each cell of a grid about as fine as a dot. Drawing them all would take seconds, and look the same. */
function thinned(points, axes) {
  const [across, up] = axes.map(([values, isLog]) => {
    const scaled = isLog ? values.map(Math.log) : values;
    const [low, high] = extent(scaled);
    return scaled.map((value) => Math.round((150 * (value - low)) / (high - low || 1)));
  });
  const taken = new Set();
  return points.filter((_, i) => !taken.has(across[i] * 1000 + up[i]) && taken.add(across[i] * 1000 + up[i]));
}

function drawScatter(segment, choose) {
  const all = measure === "lift" ? distinctPairs(segment.rows) : bothWays(pairsOf(segment));
  const finite = all.filter((row) => Number.isFinite(row[measure]));
  const x = (row) => (isRankedLists ? row.pair_count : 100 * row.support);
  const y = (row) => row[measure] * (measure === "confidence" ? 100 : 1);
  const [xs, ys] = [finite.map(x), finite.map(y)];
  const [xTicks, yTicks] = [logTicks(xs), logTicks(ys)];
  const points = finite.length > MOST_DOTS ? thinned(finite, [[xs, xTicks], [ys, yTicks]]) : finite;
  const width = byId("scatter").clientWidth;
  const plot = figure({
    width,
    height: Math.min(560, width + 20),
    x_axis_type: xTicks ? "log" : "linear",
    y_axis_type: yTicks ? "log" : "linear",
    x_axis_label: isRankedLists ? heading("pair_count") : "Support (% of baskets)",
    y_axis_label: measure === "confidence" ? "Confidence (%)" : heading(measure),
    tools: isTouchScreen ? [] : "box_zoom",
  });
  for (const [axis, ticks] of [[plot.xaxes[0], xTicks], [plot.yaxes[0], yTicks]]) {
    if (ticks) axis.ticker = new Bokeh.FixedTicker({ ticks });
    axis.setv({
      formatter: new Bokeh.BasicTickFormatter({ use_scientific: false }),
      axis_label_text_font: FONT, axis_label_text_font_style: "normal", major_label_text_font: FONT,
      major_label_text_font_size: TEXT.text_font_size,
      axis_line_color: "#c3ccd4", major_tick_line_color: "#c3ccd4", minor_tick_line_color: null,
    });
  }
  for (const grid of plot.grids) grid.setv({ ticker: [plot.xaxes, plot.yaxes][grid.dimension][0].ticker });
  if (measure === "lift") {
    plot.add_layout(new Bokeh.Span({ location: 1, dimension: "width", line_color: rgb(RUST), line_dash: "dashed" }));
  }
  const crowded = points.length > 1000;
  marks(plot, "scatter", points, {
    x, y, size: crowded ? 5 : 8, fill_color: rgb(TEAL), fill_alpha: crowded ? 0.3 : 0.55, line_color: null,
  });
  const sentences = [
    "Each dot is a pair: commoner to the right, more closely tied towards the top.",
    measure === "lift" && "A lift of 1 is chance.",
    !isTouchScreen && "Drag to zoom.",
    isPartial(segment) && `${heldOf(segment)} Gaps may be rows that it leaves out.`,
    points.length < finite.length && `Of dots that overlap, one is drawn: ${whole(points.length)} in all.`,
    finite.length < all.length && `Not drawn: ${whole(all.length - finite.length)} with no finite score.`,
  ];
  say("scatter-title", isRankedLists ? "Score against count" : `Support against ${measure}`);
  say("scatter-hint", sentences.filter(Boolean).join(" "));
  const distance = (row, _, pixelsTo) => pixelsTo(x(row), y(row));
  return mount("scatter", plot, [{ records: points, distance }], choose);
}
