// Shows what rose and what fell between the two sides of `compare`.

// Among many pairs, some get a smaller change than this by chance.
const CLEAR_CHANGE = 4;
const LONGEST_CHANGE_LIST = 50;

/** One of the four lists. `sign` is 1 for rises and -1 for falls, and `evidence` is the measure shown for each side. */
class ChangeList {
  constructor(id, name, sign, evidence, choose) {
    Object.assign(this, { name, sign });
    this.note = element("p", { className: "hint" });
    byId(id).append(this.note);
    const pair = {
      title: "Pair",
      isName: true,
      value: (row) => alphabetical(row.a),
      cell: (row) => element("button", { onclick: () => choose(row) }, ...itemName(row.a), " + ", ...itemName(row.b)),
    };
    const side = (which) => ({ ...numberColumn(`${evidence}_${which}`), title: heading(which) });
    const size = { ...numberColumn(name), title: "Change", value: (row) => sign * row[name], isReversed: sign < 0 };
    const columns = [pair, side("base"), side("focus"), size];
    this.table = new Table(byId(id), columns, { pageSize: 5, sortBy: size, narrow: (rows) => rows });
  }

  show(segment) {
    const size = (row) => this.sign * row[this.name];
    const moved = sorted(segment.rows.filter((row) => size(row) > 0), size);
    // Below a partial segment's depth, larger changes may be missing.
    const largest = moved.slice(0, Math.min(LONGEST_CHANGE_LIST, isPartial(segment) ? segment.depth : Infinity));
    this.table.show(largest);
    this.note.textContent = paragraph(
      largest.length < moved.length && `The largest ${largest.length}.`,
      largest.length > 0 && size(largest[0]) < CLEAR_CHANGE && `None reaches ${CLEAR_CHANGE}, so all may be chance.`,
    );
  }
}

function changeLists(choose) {
  return [
    new ChangeList("rose", "change", 1, "support", choose),
    new ChangeList("fell", "change", -1, "support", choose),
    new ChangeList("closer", "association_change", 1, "lift", choose),
    new ChangeList("looser", "association_change", -1, "lift", choose),
  ];
}

/** Plots each pair's share of the base's baskets against its share of the focus's, on two equal axes. */
function drawSides(segment, choose) {
  const rows = segment.rows.filter((row) => row.support_base !== null && row.support_focus !== null);
  const shares = rows.flatMap((row) => [100 * row.support_base, 100 * row.support_focus]);
  const positive = shares.filter((each) => each > 0);
  // A log axis has no zero, so a pair that a side lacks is drawn below all others.
  const floor = new ScatterAxis(positive).isLog ? positive.reduce((x, y) => Math.min(x, y)) / 2 : 0;
  const span = shares.map((each) => Math.max(floor, each));
  const across = new ScatterAxis(span, (row) => Math.max(floor, 100 * row.support_base));
  const up = new ScatterAxis(span, (row) => Math.max(floor, 100 * row.support_focus));

  const plot = scatterFigure(across, up, "Base (% of its baskets)", "Focus (% of its baskets)");
  const { start, end } = across.range;
  plot.line({ x: [start, end], y: [start, end], line_color: "#5b6875", line_dash: "dashed" });
  const colour = (row) => (Math.abs(row.change) < CLEAR_CHANGE ? "#8995a1" : rgb(row.change > 0 ? TEAL : RUST));
  say("scatter-title", "Base against focus");
  say("scatter-hint", paragraph(
    "Each dot is a pair. Those above the dashed line are commoner in the focus, and those below it in the base.",
    `Teal pairs rose by ${CLEAR_CHANGE} or more, orange ones fell by as much, and grey ones changed less.`,
    floor > 0 && positive.length < shares.length && "A pair that one side lacks is drawn at the edge.",
    !isTouchScreen && "Drag to zoom.",
  ));
  const leftOut = segment.rows.length - rows.length;
  const note = leftOut > 0 && `Not drawn: ${whole(leftOut)}, as one side has no baskets.`;
  // Where dots overlap, the first is the one that is kept.
  return drawDots(plot, sorted(rows, (row) => row.change_size), { segment, across, up, colour, note, choose });
}
