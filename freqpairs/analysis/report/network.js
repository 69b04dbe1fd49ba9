// Draws the strongest pairs as a network of dots and lines.

// The menu of what makes a pair strong. The first entry is the default.
const EXTRA_BASKETS = (row) => row.excess;
const COMMONEST = { Commonest: (row) => row.pair_count };
const STRENGTHS = strengthMenu();
// If the nodes take more of the chart's area than this, their names cover each other.
const FULLEST = 0.47;

function strengthMenu() {
  const eitherWay = (name) => (row) => Math.max(row[name], row[`${name}_ba`] ?? -Infinity);
  const byValue = {};
  if (hasNumber("pair_value")) byValue["Highest value"] = (row) => row.pair_value;
  if (hasNumber("attached_value")) byValue["Highest attached value"] = eitherWay("attached_value");
  const byChance = {};
  if (hasNumber("adjusted_lift")) byChance["Highest adjusted lift"] = (row) => row.adjusted_lift;
  if (hasNumber("p_value")) byChance["Lowest p-value"] = (row) => -row.p_value;

  if (measure === "score") return { "Highest score": (row) => row.score, ...byValue, ...byChance, ...COMMONEST };
  if (measure === "confidence") return { ...COMMONEST, "Highest confidence": eitherWay("confidence") };
  const byLift = { "Most extra baskets": EXTRA_BASKETS, "Highest lift": (row) => row.lift };
  return { ...byValue, ...byLift, ...byChance, ...COMMONEST };
}

function drawNetwork(segment, choose) {
  const width = byId("network").clientWidth;
  const strength = STRENGTHS[byId("strength").value];
  const ranked = sorted(pairsOf(segment), strength);
  // Below a partial segment's depth, stronger rows may be missing.
  const certain = isPartial(segment) ? ranked.slice(0, segment.depth) : ranked;
  const strongest = distinctPairs(certain.slice(0, 200)).slice(0, width / 17);
  const { links, nodeOf, height } = fitNetwork(strongest, width);
  const ends = (row) => [nodeOf.get(row.a), nodeOf.get(row.b)];
  const nodes = [...new Set(links.flatMap(ends))];
  // The layout placed the middle of each node's box. From here on, `y` is that of its dot.
  for (const node of nodes) {
    node.middle = node.y;
    node.y += node.height / 2 - 12;
  }

  const mostBaskets = Math.max(...links.map((row) => row.pair_count));
  const size = (node) => 8 + 12 / Math.sqrt(1 + node.item.place / 4);
  const plot = pixelFigure(width, height);
  marks(plot, "segment", links, {
    x0: (row) => ends(row)[0].x, y0: (row) => ends(row)[0].y,
    x1: (row) => ends(row)[1].x, y1: (row) => ends(row)[1].y,
    line_width: (row) => 1 + (4 * row.pair_count) / mostBaskets, line_color: rgb(TEAL), line_alpha: 0.3,
  });
  marks(plot, "scatter", nodes, {
    x: (node) => node.x, y: (node) => node.y, size, fill_color: rgb(TEAL), line_color: "white",
  });
  marks(plot, "text", nodes, {
    x: (node) => node.x, y: (node) => node.y - size(node) / 2 - 2, text: (node) => node.text,
    ...TEXT, text_align: "center", text_baseline: "top", background_fill_color: "white", background_fill_alpha: 0.75,
  });
  if (isDirected) drawArrows(plot, links.map(ends), nodes);

  const hint = paragraph(
    `The top ${links.length}.`,
    strength === EXTRA_BASKETS && "Extra baskets are those beyond a lift of 1.",
    `A thicker line means more baskets${isDirected ? ", and an arrow points to the second item" : ""}.`,
    `${isTouchScreen ? "Tap" : "Click"} an item or a line to look it up.`,
  );
  say("network-hint", links.length ? hint : "There are no pairs.");
  const layers = [
    { records: nodes.map((node) => node.item), distance: (item, point) => fromNode(point, nodeOf.get(item)) },
    { records: links, distance: (row, point) => fromLine(point, ...ends(row)) },
  ];
  return mount("network", plot, layers, choose);
}

/** Takes as many of the first rows as fit, and places a node for each of their items. */
function fitNetwork(rows, width) {
  const nameOf = chartNames([...new Set(rows.flatMap((row) => [row.a, row.b]))], Math.min(130, width / 3 - 12), 3);
  const hasLongNames = [...nameOf.values()].filter((name) => name.includes("\n")).length > nameOf.size / 2;
  const height = hasLongNames ? 640 : 440;
  // A node is the box that holds an item's dot and, under it, its name.
  const newNode = (item) => {
    const text = nameOf.get(item);
    return { item, text, width: Math.max(40, textWidth(text)) + 10, height: 30 + 14 * text.split("\n").length };
  };
  const nodeOf = new Map();
  const links = [];
  let room = FULLEST * width * height;
  for (const row of rows) {
    const added = [row.a, row.b].filter((item) => !nodeOf.has(item)).map(newNode);
    for (const node of added) room -= node.width * node.height;
    if (links.length && room < 0) break;
    for (const node of added) nodeOf.set(node.item, node);
    links.push(row);
  }

  const tryLayout = () => {
    const ends = links.map((row) => [nodeOf.get(row.a), nodeOf.get(row.b)]);
    return layOut([...new Set(ends.flat())], ends, width, height);
  };
  // Drop the weakest tenth of the links until no names overlap.
  while (!tryLayout() && links.length > 1) links.splice(Math.floor(links.length * 0.9));
  return { links, nodeOf, height };
}

const fromNode = (point, node) => fromBox(point, node.x, node.middle, node.width - 10, node.height - 6);

/** Puts an arrowhead on each link, at a place where it covers no name if there is one. */
function drawArrows(plot, links, nodes) {
  const arrows = links.map(([from, to]) => {
    const [x, y] = [to.x - from.x, to.y - from.y];
    const places = [0.65, 0.55, 0.75, 0.45, 0.35, 0.85, 0.25].map((at) => ({ x: from.x + at * x, y: from.y + at * y }));
    const place = places.find((each) => nodes.every((node) => fromNode(each, node) > 0)) ?? places[0];
    return { ...place, angle: Math.atan2(y, x) - Math.PI / 2 };
  });
  marks(plot, "scatter", arrows, {
    x: (arrow) => arrow.x, y: (arrow) => arrow.y, angle: (arrow) => arrow.angle,
    marker: "triangle", size: 12, fill_color: rgb(RUST), line_color: "white",
  });
}
