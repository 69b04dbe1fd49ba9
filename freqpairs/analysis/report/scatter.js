// Draws a dot for each pair, by how common it is and how closely its items are tied.

const MOST_DOTS = 5000;
// Above MOST_DOTS, one dot is drawn for each cell of a grid with this many cells a side, which is about as fine as a
// dot. Drawing them all would take seconds, and look the same.
const GRID_CELLS = 150;

/** One axis of the plot: where each row lies on it, the part of it that is in view, and its ticks. */
class ScatterAxis {
  /** The axis is long enough for `span`, a list of values. */
  constructor(span, coordinateOf) {
    this.coordinateOf = coordinateOf;
    // There may be too many values to pass to Math.min as arguments.
    const values = span.length ? span : [0];
    const low = values.reduce((x, y) => Math.min(x, y));
    const high = values.reduce((x, y) => Math.max(x, y));
    this.isLog = low > 0 && high >= 10 * low;
    if (this.isLog) {
      const margin = (high / low) ** 0.05;
      this.range = new Bokeh.Range1d({ start: low / margin, end: high * margin });
    } else {
      const margin = 0.05 * (high - low || Math.abs(high) || 1);
      this.range = new Bokeh.Range1d({ start: low - margin, end: high + margin });
    }
    this.ticker = new Bokeh.FixedTicker({ ticks: [] });
  }

  /** Where a row lies across the view, from 0 to 1. It is outside that span for a row that is out of view. */
  position(row) {
    const scaled = this.isLog ? Math.log : (value) => value;
    const start = scaled(this.range.start);
    return (scaled(this.coordinateOf(row)) - start) / (scaled(this.range.end) - start);
  }

  shows(row) {
    const value = this.coordinateOf(row);
    return this.range.start <= value && value <= this.range.end;
  }

  /** Puts round ticks on the part in view. Less than a power of ten gets evenly spaced ones, even on a log axis. */
  updateTicks() {
    const { start, end } = this.range;
    if (!this.isLog || end < 10 * start) {
      this.ticker.ticks = new Bokeh.BasicTicker().get_ticks_no_defaults(start, end, NaN, 6).major;
      return;
    }
    const digits = end < 1000 * start ? [1, 2, 5] : [1];
    const ticks = [];
    for (let power = Math.floor(Math.log10(start)); power <= Math.log10(end); power++) {
      ticks.push(...digits.map((digit) => Number(`${digit}e${power}`)));
    }
    this.ticker.ticks = ticks;
  }
}

function drawScatter(segment, choose) {
  const pairs = measure === "lift" ? distinctPairs(segment.rows) : bothWays(pairsOf(segment));
  const finite = pairs.filter((row) => Number.isFinite(row[measure]));
  const x = (row) => (isRankedLists ? row.pair_count : 100 * row.support);
  const y = (row) => row[measure] * (measure === "confidence" ? 100 : 1);
  const across = new ScatterAxis(finite.map(x), x);
  const up = new ScatterAxis(finite.map(y), y);
  const xLabel = isRankedLists ? heading("pair_count") : "Support (% of baskets)";
  const plot = scatterFigure(across, up, xLabel, measure === "confidence" ? "Confidence (%)" : heading(measure));
  if (measure === "lift") {
    plot.add_layout(new Bokeh.Span({ location: 1, dimension: "width", line_color: rgb(RUST), line_dash: "dashed" }));
  }
  say("scatter-title", isRankedLists ? "Score against count" : `Support against ${measure}`);
  say("scatter-hint", paragraph(
    "Each dot is a pair: commoner to the right, more closely tied towards the top.",
    measure === "lift" && LIFT_AND_CHANCE,
    !isTouchScreen && "Drag to zoom.",
  ));
  const leftOut = pairs.length - finite.length;
  const note = leftOut > 0 && `Not drawn: ${whole(leftOut)} with no finite score.`;
  return drawDots(plot, finite, { segment, across, up, colour: rgb(TEAL), note, choose });
}

/** Adds a dot for each row to the plot, and shows it. `colour` is one for all, or a function of the row. */
function drawDots(plot, rows, { segment, across, up, colour, note, choose }) {
  const x = across.coordinateOf;
  const y = up.coordinateOf;
  const properties = { x, y, fill_color: colour, line_color: null };
  const dots = marks(plot, "scatter", [], properties);
  const layer = { records: [], distance: (row, _, pixelsTo) => pixelsTo(x(row), y(row)) };

  // The ticks and the thinning follow what is in view, so that a zoom brings back the dots that overlapped.
  const update = () => {
    const inView = rows.filter((row) => across.shows(row) && up.shows(row));
    layer.records = inView.length > MOST_DOTS ? thinned(inView, across, up) : inView;
    dots.data_source.data = columnsOf(layer.records, properties);
    dots.glyph.setv(layer.records.length > 1000 ? { size: 5, fill_alpha: 0.3 } : { size: 8, fill_alpha: 0.55 });
    across.updateTicks();
    up.updateTicks();
    // This goes under the plot, so that the plot stays in place when a zoom changes it.
    say("scatter-note", paragraph(
      isPartial(segment) && `${heldOf(segment)} Gaps may be rows that it leaves out.`,
      layer.records.length < inView.length &&
        `Of dots that overlap, one is drawn: ${whole(layer.records.length)} of ${whole(inView.length)}.`,
      note,
    ));
  };
  update();
  // A zoom changes both ranges, and one update serves for the two.
  let frame;
  for (const { range } of [across, up]) {
    range.change.connect(() => {
      cancelAnimationFrame(frame);
      frame = requestAnimationFrame(update);
    });
  }
  return mount("scatter", plot, [layer], choose);
}

function thinned(rows, across, up) {
  const cell = (axis, row) => Math.round(GRID_CELLS * axis.position(row));
  return firstOfEach(rows, (row) => cell(across, row) * (GRID_CELLS + 1) + cell(up, row));
}

/** The empty plot, with its axes and its grid. */
function scatterFigure(across, up, xLabel, yLabel) {
  const width = byId("scatter").clientWidth;
  const plot = figure({
    width,
    height: Math.min(560, width + 20),
    x_range: across.range,
    y_range: up.range,
    x_axis_type: across.isLog ? "log" : "linear",
    y_axis_type: up.isLog ? "log" : "linear",
    x_axis_label: xLabel,
    y_axis_label: yLabel,
    tools: isTouchScreen ? [] : "box_zoom",
  });
  for (const [axis, { ticker }] of [[plot.xaxes[0], across], [plot.yaxes[0], up]]) {
    axis.setv({
      ticker,
      formatter: new Bokeh.BasicTickFormatter({ use_scientific: false }),
      axis_label_text_font: FONT, axis_label_text_font_style: "normal", major_label_text_font: FONT,
      major_label_text_font_size: TEXT.text_font_size,
      axis_line_color: "#c3ccd4", major_tick_line_color: "#c3ccd4", minor_tick_line_color: null,
    });
  }
  for (const grid of plot.grids) grid.ticker = grid.dimension === 0 ? across.ticker : up.ticker;
  return plot;
}
