// What the charts share. Names are drawn by text glyphs, because Bokeh's axis labels would read "$$x$$" as mathematics.

const FONT = "system-ui, sans-serif";
const TEAL = [11, 107, 120];
const PALE = [240, 242, 240];
const RUST = [196, 88, 40];
const rgb = (colour) => `rgb(${colour.map(Math.round).join(",")})`;
const TEXT = { text_font: FONT, text_font_size: "12px", text_color: "#1c2733", text_line_height: 1 };
const isTouchScreen = matchMedia("(pointer: coarse)").matches;

const ruler = Object.assign(document.createElement("canvas").getContext("2d"), { font: `12px ${FONT}` });
const textWidth = (text) => Math.max(...text.split("\n").map((line) => ruler.measureText(line).width));
// For the id of each chart's element, a promise of its Bokeh view.
const views = new Map();

/** Cuts from the middle, as products of one range often differ only in their last word. */
function shortened(text, width) {
  const characters = [...text];
  for (let length = Math.min(characters.length, 60); length > 3 && textWidth(text) > width; length--) {
    const tail = Math.floor(length * 0.4);
    text = [...characters.slice(0, length - tail - 1), "…", ...characters.slice(-tail)].join("");
  }
  return text;
}

/** Breaks text at spaces into at most so many lines of this width. */
function wrapped(text, width, lines) {
  const spaces = [...text.matchAll(/ /g)].map(({ index }) => index);
  const space = spaces.findLast((index) => index > 0 && textWidth(text.slice(0, index)) <= width);
  if (lines === 1 || !space || textWidth(text) <= width) return shortened(text, width);
  return `${text.slice(0, space)}\n${wrapped(text.slice(space + 1), width, lines - 1)}`;
}

/** Each item's name in a chart. Those that would read the same end in their ids. */
function chartNames(shown, width, lines) {
  const names = shown.map((item) => wrapped(item.label || item.id, width, lines));
  const withId = ({ label, id }) => {
    const end = shortened(id, width / 2);
    return lines > 1
      ? `${wrapped(label, width, lines - 1)}\n${shortened(id, width)}`
      : `${shortened(label, width - textWidth(` ${end}`))} ${end}`;
  };
  const isShared = (name) => names.indexOf(name) !== names.lastIndexOf(name);
  return new Map(shown.map((item, i) => [item, item.label && isShared(names[i]) ? withId(item) : names[i]]));
}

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
  const glyph = {};
  for (const [name, value] of Object.entries(properties)) {
    glyph[name] = typeof value === "function" ? { field: name } : value;
  }
  return plot[shape]({ ...glyph, source: new Bokeh.ColumnDataSource({ data: columnsOf(records, properties) }) });
}

/** The records' values for each property that is a function. */
function columnsOf(records, properties) {
  const varying = Object.entries(properties).filter(([, value]) => typeof value === "function");
  return Object.fromEntries(varying.map(([name, valueOf]) => [name, records.map(valueOf)]));
}

/** How far a point is from a box with this middle and size. */
function fromBox(point, x, y, width, height) {
  return Math.hypot(Math.max(0, Math.abs(point.x - x) - width / 2), Math.max(0, Math.abs(point.y - y) - height / 2));
}

/** How far a point is from the line between two others. */
function fromLine(point, from, to) {
  const [x, y] = [to.x - from.x, to.y - from.y];
  const along = Math.min(1, Math.max(0, ((point.x - from.x) * x + (point.y - from.y) * y) / (x * x + y * y)));
  return Math.hypot(from.x + along * x - point.x, from.y + along * y - point.y);
}

/** The nearest mark within reach, in the first layer that has one. Bokeh's own tools ask a finger to hit a dot. */
function markAt(event, view, layers) {
  const { left, top } = view.canvas_view.el.getBoundingClientRect();
  const [across, down] = [event.clientX - left, event.clientY - top];
  const { bbox, x_scale, y_scale } = view.frame;
  if (!bbox.contains(across, down)) return null;
  const point = { x: x_scale.invert(across), y: y_scale.invert(down) };
  const pixelsTo = (x, y) => Math.hypot(x_scale.compute(x) - across, y_scale.compute(y) - down);
  for (const layer of layers) {
    let nearest = null;
    let reach = layer.reach ?? (isTouchScreen ? 22 : 6);
    for (const record of layer.records) {
      const distance = layer.distance(record, point, pixelsTo);
      if (distance <= reach) {
        nearest = record;
        reach = distance;
      }
    }
    if (nearest) return nearest;
  }
  return null;
}

function tipOf(record) {
  if (record instanceof Item) return [record.fullName];
  const title = `${record.a.fullName} ${PAIR_SIGN} ${record.b.fullName}`;
  return [title, ...pairFacts(record).map((fact) => fact.join(": "))];
}

/**
 * Puts a plot in the element with this id, in place of the last, and makes its marks answer to the pointer.
 * Each layer has `records`, which are items or rows, their `distance` from a point, and perhaps its own `reach`.
 */
function mount(id, plot, layers, choose) {
  const box = byId(id);
  const mounted = Promise.resolve(views.get(id)).then(async (old) => {
    old?.remove();
    box.replaceChildren();
    box.style.height = `${plot.height}px`;
    const view = await Bokeh.Plotting.show(plot, box);
    let pressed;
    box.onpointerleave = hideTip;
    box.onpointermove = (event) => {
      const record = event.pointerType !== "touch" && !event.buttons && markAt(event, view, layers);
      if (record) showTip(tipOf(record), event);
      else hideTip();
      box.style.cursor = record ? "pointer" : "";
    };
    box.onpointerdown = (event) => (pressed = event);
    box.onclick = (event) => {
      const isDrag = pressed.pointerType !== "touch" && Math.hypot(event.x - pressed.x, event.y - pressed.y) > 4;
      const record = !isDrag && markAt(pressed, view, layers);
      if (record) choose(record);
    };
    return view;
  });
  views.set(id, mounted);
  return mounted;
}
