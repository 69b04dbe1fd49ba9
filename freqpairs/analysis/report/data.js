// Unpacks what content.py gathered, and presents it as segments, items and rows.

async function unpacked(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate")));
}

const [json, floats] = await Promise.all(document.getElementById("data").textContent.split(" ").map(unpacked));
const data = await json.json();
let unread = new Float64Array(await floats.arrayBuffer());
for (const [name, length] of Object.entries(data.lengths)) {
  data[name] = unread.subarray(0, length);
  unread = unread.subarray(length);
}

const { run } = data;
// The rows are lists of partners, each in order of rank.
const isRankedLists = Boolean(data.numbers?.includes("rank"));
// With these options, A to B and B to A are different pairs with counts of their own.
const isDirected = Boolean(run.options.ordered || run.options.event_col);
// The measure that the charts show beside the count. Pairs that are bound in time have no lift.
const measure = ["score", "lift", "change"].find((name) => data.numbers?.includes(name)) ?? "confidence";
// A stored result that does not record its ranking was ranked by llr.
const ranking = run.options.rank_by ?? "llr";

/** Whether the rows have this number. In `mine`, one that has a direction is in two columns. */
const hasNumber = (name) => Boolean(data.numbers?.includes(name) || data.numbers?.includes(`${name}_ab`));

const orNull = (number) => (Number.isNaN(number) ? null : number);
const shownName = (position) => data.spelled[position] ?? data.names[position];

/** Of its `total` rows, the page holds at least the first `depth` in each of `data.orders.segment`. */
const segments = Array.from(data["segment.rows"] ?? [], (total, i) => ({
  position: data["segment.name"]?.[i],
  baskets: data["segment.baskets"]?.[i],
  total,
  totalItems: data["segment.items"][i],
  depth: data["segment.depth"][i],
  hasHeatMap: data["segment.heat"][i] > 0,
  items: [], // the commonest first
  rows: [],
}));

/** An item in one segment. Of its `total` partners, the page holds the best `depth` in each of `data.orders.item`. */
class Item {
  constructor(i) {
    this.index = i;
    this.id = shownName(data["item.id"][i]);
    this.label = shownName(data["item.label"]?.[i]);
    this.segment = segments[data["item.segment"][i]];
    this.place = data["item.place"][i];
    this.total = data["item.partners"][i];
    this.depth = data["item.depth"][i];
  }

  get fullName() {
    return this.label ? `${this.label} (${this.id})` : this.id;
  }

  /** What a search looks in. It is folded when it is first needed, so that the page opens sooner. */
  get searchText() {
    this.folded ??= fold(`${this.label ?? ""}\n${this.id}`);
    return this.folded;
  }
}

/** A row of the result, from item `a` to item `b`. A turned row is the same row, seen from its second item. */
class Row {
  constructor(index, turned = false) {
    const a = items[data["row.a"][index]];
    const b = items[data["row.b"][index]];
    this.index = index;
    this.isTurned = turned;
    this.a = turned ? b : a;
    this.b = turned ? a : b;
  }

  /** The pair's count, minus the count that would give it a lift of 1. */
  get excess() {
    return this.pair_count * (1 - 1 / this.lift);
  }

  /** The baskets that hold `a`, if the result says. */
  get baskets() {
    return this.antecedent_count ?? (this.isTurned ? this.count_b : this.count_a);
  }

  get confidence() {
    return this.isTurned ? this.confidence_ba : this.confidence_ab;
  }

  get attached_value() {
    return this.isTurned ? this.attached_value_ba : this.attached_value_ab;
  }

  get change_size() {
    return this.change === null ? null : Math.abs(this.change);
  }
}

// The numbers stay in their columns, which makes rows cheap.
for (const name of data.numbers ?? []) {
  const column = data[`row.${name}`];
  Object.defineProperty(Row.prototype, name, { get() { return orNull(column[this.index]); } });
}

const items = Array.from(data["item.id"] ?? [], (_, i) => new Item(i));
for (const item of items) item.segment.items.push(item);
const heldRows = data["row.a"]?.length ?? 0;
for (let i = 0; i < heldRows; i++) {
  const row = new Row(i);
  row.a.segment.rows.push(row);
}

// The best rows in each of these orders are among the best in another. The largest changes are rises or falls, and
// the page holds as many of the one as of the other.
const IMPLIED_ORDERS = {
  support: "pair_count",
  support_base: "pair_count_base",
  support_focus: "pair_count_focus",
  change_size: "change",
};

/** Whether a page that holds the best rows in `orders` has those in this order. */
const holdsOrder = (orders, order) => orders.includes(IMPLIED_ORDERS[order] ?? order);

const isPartial = (segment) => segment.rows.length < segment.total;

/** A partner that only fills a list makes no pair. */
const pairsOf = (segment) => segment.rows.filter((row) => !row.source);

/** Each row from the side of each item that has it in its list. */
function bothWays(rows) {
  return data.isSymmetric ? rows.flatMap((row) => [row, new Row(row.index, true)]) : rows;
}

/** The first row of each pair, whichever way round it is, unless the direction matters. */
function distinctPairs(rows) {
  if (data.isSymmetric || isDirected) return rows;
  return firstOfEach(rows, ({ a, b }) => Math.min(a.index, b.index) * items.length + Math.max(a.index, b.index));
}

/** The first element with each key. */
function firstOfEach(list, keyOf) {
  const seen = new Set();
  return list.filter((each) => {
    const key = keyOf(each);
    if (seen.has(key)) return false;
    seen.add(key);
    return true;
  });
}

/** Searches ignore case and accents, and the curly quotes and long dashes that phones type for the plain ones. */
function fold(text) {
  return text
    .normalize("NFD")
    .replace(/[\u0300-\u036f]/g, "")
    .replace(/[‘’ʼ´`]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[–—]/g, "-")
    .toLowerCase();
}

/** The items that each hold every word of the query. */
function matching(candidates, query) {
  const words = fold(query).split(/\s+/).filter(Boolean);
  return candidates.filter((item) => words.every((word) => item.searchText.includes(word)));
}

const byText = new Intl.Collator("en", { numeric: true }).compare;

/** A sorted copy. Missing values come last in either direction. */
function sorted(list, valueOf, descending = true) {
  const values = list.map(valueOf);
  const sign = descending ? -1 : 1;
  const compare = (i, j) => {
    const x = values[i];
    const y = values[j];
    if (x === null || y === null) return (x === null) - (y === null);
    return (typeof x === "string" ? byText(x, y) : (x > y) - (x < y)) * sign;
  };
  return list.map((_, i) => i).sort(compare).map((i) => list[i]);
}

/** An item's place by name. Names are slow to compare, so each segment's are sorted once. */
function alphabetical(item) {
  if (item.order === undefined) {
    sorted(item.segment.items, (each) => each.fullName, false).forEach((each, i) => (each.order = i));
  }
  return item.order;
}
