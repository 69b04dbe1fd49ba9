// The words and formats for what the page shows.

// What to call a result, its rows and their two items. The name of its first item column tells which it is.
const WORDS_BY_ITEM_COLUMN = {
  item_a: { title: "Items bought together", rows: "pairs", items: ["Item A", "Item B"] },
  antecedent: {
    title: "Association rules",
    rows: "rules",
    items: isDirected ? ["From", "To"] : ["If a basket has", "It also has"],
  },
  item: { title: "Recommendations", rows: "recommendations", items: ["Item", "Partner"] },
};
const WORDS = data.scores ? { title: "How well the lists would have done" } : WORDS_BY_ITEM_COLUMN[data.itemColumns[0]];

/** Joins the sentences that apply. One that does not is given as false, or as another falsy value. */
const paragraph = (...sentences) => sentences.filter(Boolean).join(" ");

/** What made two items a pair, and when, if there was more to it than sharing a basket. */
function meaning() {
  const { ordered, within, event_col, from, to, session_gap, holdout } = run.options;
  const terms = [
    event_col && `the first item's ${event_col} is ${from} and the second's is ${to}`,
    ordered && "the second item comes after the first",
    within && `the two are at most ${within} apart`,
  ].filter(Boolean);
  const events = holdout ? "Learned from events of" : "Events from";
  const moment = (time) => time.replace("T", " ").replace(/Z$|\+00:00$/, "");
  return paragraph(
    run.period && `${events} ${moment(run.period.first_event)} to ${moment(run.period.last_event)} UTC.`,
    session_gap && `A basket ends at a gap of more than ${session_gap}.`,
    terms.length && `A pair counts when ${listed(terms)}.`,
    holdout && `Scored on the baskets of the last ${holdout}, which were held out.`,
  );
}

/** Which way the pairs in an item's list go, when they have a direction. */
function directionOfPartners() {
  const { ordered, event_col, from, to } = run.options;
  const terms = [
    event_col && `its ${event_col} is ${from} and the partner's is ${to}`,
    ordered && "the partner comes after it",
  ].filter(Boolean);
  return `From this item → to each partner: ${terms.join(", and ")}.`;
}

// Wherever the page compares lift with chance, it says this.
const LIFT_AND_CHANCE =
  "A lift of 1 is chance only if all baskets are the same size: items that are bought in large baskets get a higher " +
  "lift, even if they are unrelated.";

// What stands between the two items of a pair. Only lift without a direction is the same both ways.
const PAIR_SIGN = isDirected || measure !== "lift" ? "→" : "+";

const HEADINGS = {
  pair_count: isDirected || run.options.within ? "Baskets with the pair" : "Baskets with both",
  count_a: "Baskets with A",
  count_b: "Baskets with B",
  antecedent_count: "Baskets with the first",
  consequent_count: "Baskets with the second",
  // A stored result that does not record its ranking was ranked by llr.
  score: `Score (${(run.options.rank_by ?? "llr").replaceAll("_", " ")})`,
  llr: "Log-likelihood ratio",
  npmi: "NPMI",
};

/** A column with no entry in HEADINGS, such as that of a new measure, is headed by its own name. */
function heading(name) {
  const words = name.replace(/_ab$/, " A→B").replace(/_ba$/, " B→A").replaceAll("_", " ");
  return HEADINGS[name] ?? words[0].toUpperCase() + words.slice(1);
}

/** A heading as it is written within a sentence. An acronym keeps its capitals. */
const named = (name) => heading(name).replace(/^.[a-z]/, (start) => start.toLowerCase());

const listed = (words) => new Intl.ListFormat("en").format(words);
const whole = new Intl.NumberFormat("en").format;
const precise = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;

const PERCENTAGES = /^(support|confidence|hit_rate|recall|coverage)/;

/** A value of the named column, as the page shows it. */
function formatted(name, value) {
  if (value === null) return "–";
  if (name === "source") return value ? "popular" : "pair";
  if (PERCENTAGES.test(name)) return `${precise(100 * value)}%`;
  if (data.wholeNumbers?.includes(name) || Math.abs(value) >= 1000) return whole(Math.round(value));
  if (value !== 0 && Math.abs(value) < 1e-6) return value.toExponential(2);
  return precise(value);
}

/** The heading and the value of each number that the charts show of a pair. */
function pairFacts(row) {
  const names = isRankedLists ? ["pair_count", "score"] : ["pair_count", "support", measure];
  return names.map((name) => [heading(name), formatted(name, row[name])]);
}

const segmentName = (position) => shownName(position) ?? "(none)";

/** What a list or a chart says when it is drawn from part of a segment's rows. */
function heldOf(segment) {
  const whose = run.segments ? "this segment's" : "the";
  return `This page holds ${whole(segment.rows.length)} of ${whose} ${whole(segment.total)} ${WORDS.rows}.`;
}
