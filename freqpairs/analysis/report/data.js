// What content.py wrote, and the words and formats for it. page.py joins the scripts into one module.

const data = JSON.parse(document.getElementById("data").textContent);
const { run } = data;
const directed = run.command !== "mine";
const recommending = run.command === "recommend";

const WORDS = {
  mine: { title: "Items bought together", rows: "pairs", ends: ["Item A", "Item B"] },
  rules: { title: "Association rules", rows: "rules", ends: ["If a basket has", "It also has"] },
  recommend: { title: "Recommendations", rows: "recommendations", ends: ["Item", "Partner"] },
}[run.command];

const items = data.items.map(([id, label]) => ({
  id,
  name: label || id,
  full: label ? `${label} (${id})` : id,
  searched: fold(`${label ?? ""}\n${id}`),
}));

const allRows = data.rows.map(([segment, a, b, ...numbers]) => ({
  segment,
  a: items[a],
  b: items[b],
  key: `${Math.min(a, b)} ${Math.max(a, b)}`,
  ...Object.fromEntries(data.numbers.map((name, i) => [name, numbers[i] === null ? null : Number(numbers[i])])),
}));

// The measure that the charts show beside the count.
const measure = recommending ? "score" : "lift";

const HEADINGS = {
  pair_count: "Baskets with both",
  count_a: "Baskets with A",
  count_b: "Baskets with B",
  antecedent_count: "Baskets with the first",
  consequent_count: "Baskets with the second",
  score: `Score (${run.rank_by.replaceAll("_", " ")})`,
  llr: "Log-likelihood ratio",
  npmi: "NPMI",
};

function heading(name) {
  const words = name.replace(/_ab$/, " A→B").replace(/_ba$/, " B→A").replaceAll("_", " ");
  return HEADINGS[name] ?? words[0].toUpperCase() + words.slice(1);
}

const whole = new Intl.NumberFormat("en").format;
const precise = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;

function formatted(name, value) {
  if (value === null) return "–";
  if (/^(support|confidence)/.test(name)) return `${precise(100 * value)}%`;
  return /count|rank/.test(name) || Math.abs(value) >= 1000 ? whole(Math.round(value)) : precise(value);
}

/** Searches ignore case and accents. */
function fold(text) {
  return text.normalize("NFD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
}

/** A test of whether a text holds every word of the query. */
function matcher(query) {
  const words = fold(query).split(/\s+/);
  return (text) => words.every((word) => text.includes(word));
}

const byText = new Intl.Collator("en", { numeric: true }).compare;

/** A sorted copy. Missing values come last in either direction. */
function sorted(rows, valueOf, descending = true) {
  return [...rows].sort((one, other) => {
    const [x, y] = [valueOf(one), valueOf(other)];
    if (x === null || y === null) return (x === null) - (y === null);
    return (typeof x === "string" ? byText(x, y) : (x > y) - (x < y)) * (descending ? -1 : 1);
  });
}

/** The first row of each pair, whichever way round it is. */
function undirected(rows) {
  const seen = new Set();
  return rows.filter((row) => !seen.has(row.key) && seen.add(row.key));
}

/** Each item's count of baskets or, as recommendations lack that, the count of its commonest pair. */
function weights(rows) {
  const found = new Map();
  const note = (item, count) => found.set(item, Math.max(count, found.get(item) ?? 0));
  for (const row of rows) {
    note(row.a, row.count_a ?? row.antecedent_count ?? row.pair_count);
    note(row.b, row.count_b ?? row.consequent_count ?? row.pair_count);
  }
  return found;
}

function commonestItems(rows) {
  return sorted(weights(rows), ([, weight]) => weight).map(([item]) => item);
}
