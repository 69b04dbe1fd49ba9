// Draws the commonest items against each other, with a coloured cell for each pair.

/** Lift runs both ways from 1 on a log scale. Any other measure runs from its lowest value to its highest. */
function colourScale(rows) {
  const mix = (to, share) => rgb(PALE.map((from, i) => from + (to[i] - from) * Math.min(1, Math.max(0, share))));
  const values = rows.map((row) => row[measure]).filter(Number.isFinite);
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [1, 1];
  if (measure !== "lift") {
    const colour = (score) => mix(TEAL, 0.1 + 0.9 * (high > low ? (score - low) / (high - low) : 1));
    return { low, high, colour, stops: [mix(TEAL, 0.1), rgb(TEAL)] };
  }
  const reach = Math.max(2, high, 1 / low);
  const colour = (lift) => mix(lift < 1 ? RUST : TEAL, Math.abs(Math.log(lift)) / Math.log(reach));
  return { low: 1 / reach, high: reach, colour, stops: [RUST, PALE, TEAL].map(rgb) };
}

function drawHeatMap(segment, choose) {
  const width = byId("heat").clientWidth;
  const narrow = width < 450;
  const nameWidth = width * (narrow ? 0.38 : 0.33);
  // A phone shows fewer items rather than a part of each name.
  const wraps = narrow && segment.items.slice(0, 10).some((item) => textWidth(item.label || item.id) > nameWidth);
  const mostOnPhone = wraps ? 6 : 10;
  const shown = segment.items.slice(0, narrow ? mostOnPhone : data.heatItems);
  const nameOf = chartNames(shown, nameWidth, wraps ? 2 : 1);
  const margin = Math.max(...[...nameOf.values()].map(textWidth)) + 8;
  const side = Math.min(44, (Math.min(width, 620) - margin) / shown.length);
  const span = side * shown.length;
  const left = margin + (width - margin - span) / 2;
  const x = (item) => left + side * (shown.indexOf(item) + 0.5);
  const y = (item) => span - side * (shown.indexOf(item) + 0.5);

  const last = shown.at(-1).place;
  const among = segment.rows.filter((row) => row.a.place <= last && row.b.place <= last && row[measure] !== null);
  // Lift is the same both ways, so a rule that a filter left without its reverse still colours both cells.
  const mirrored = (row) => [row, new Row(row.index, true)];
  const cells = measure === "lift" && !isDirected ? distinctPairs(among).flatMap(mirrored) : bothWays(among);
  const scale = colourScale(cells);
  const plot = pixelFigure(width, Math.ceil(span + margin));
  marks(plot, "rect", cells, {
    x: (row) => x(row.b), y: (row) => y(row.a), width: side, height: side,
    fill_color: (row) => scale.colour(row[measure]), line_color: "white",
  });
  const label = { text: (item) => nameOf.get(item), ...TEXT, text_baseline: "middle" };
  marks(plot, "text", shown, { x: left - 6, y, ...label, text_align: "right" });
  marks(plot, "text", shown, { x, y: span + 6, ...label, angle: Math.PI / 2 });

  drawLegend(scale);
  describeHeatMap(segment, !isPartial(segment) || (segment.hasHeatMap && last === shown.length - 1));

  const fromName = (item, point) => Math.min(
    fromBox(point, left - margin / 2, y(item), margin, side),
    fromBox(point, x(item), span + margin / 2, side, margin),
  );
  const layers = [
    { records: cells, distance: (row, point) => fromBox(point, x(row.b), y(row.a), side, side), reach: 0 },
    { records: shown, distance: fromName, reach: 0 },
  ];
  return mount("heat", plot, layers, choose);
}

function drawLegend({ low, high, stops }) {
  const bar = element("i");
  bar.style.background = `linear-gradient(to right, ${stops.join(",")})`;
  byId("legend").replaceChildren(`${heading(measure)} ${formatted(measure, low)}`, bar, formatted(measure, high));
}

function describeHeatMap(segment, isWhole) {
  const colours = measure === "lift"
    ? `Teal pairs have a lift above 1, and orange pairs below. ${LIFT_AND_CHANCE}`
    : "Darker cells are better partners.";
  say("heat-title", data.hasItemCounts ? "The commonest items, side by side" : "The items of the commonest pairs");
  say("heat-hint", paragraph(
    colours,
    (isDirected || measure !== "lift") && "Each row is an item, and the columns are its partners.",
    isWhole ? "A white cell is not a pair of the result." : `${heldOf(segment)} Cells and items may be missing.`,
  ));
}
