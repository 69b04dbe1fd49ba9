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
const WORDS = { ...WORDS_BY_ITEM_COLUMN[data.itemColumns?.[0]] };
if (data.scores) WORDS.title = "How well the lists would have done";
if (data.isComparison) WORDS.title = "What changed";

/** Joins the sentences that apply. One that does not is given as false, or as another falsy value. */
const paragraph = (...sentences) => sentences.filter(Boolean).join(" ");

/** What made two items a pair, and when, if there was more to it than sharing a basket. */
function meaning() {
  const { ordered, within, event_col, from, to, session_gap, holdout, significant } = run.options;
  const terms = [
    event_col && `the first item's ${event_col} is ${from} and the second's is ${to}`,
    ordered && "the second item comes after the first",
    within && `the two are at most ${within} apart`,
  ].filter(Boolean);
  const events = holdout ? "Learned from events of" : "Events from";
  return paragraph(
    data.isComparison && sidesInWords(),
    run.period && `${events} ${moment(run.period.first_event)} to ${moment(run.period.last_event)} UTC.`,
    session_gap && `A basket ends at a gap of more than ${session_gap}.`,
    terms.length && `A pair counts when ${listed(terms)}.`,
    significant &&
      `Only pairs that are more than chance${data.isComparison ? " on at least one side" : ""} were kept, allowing ` +
        `for the sizes of the baskets (--significant ${share(significant)}).`,
    isRankedLists && `The ranking is ${ranking}. ${rankingInWords(ranking)}`,
    isRankedLists && trendInWords(),
  );
}

/** Which baskets `compare` set against which. */
function sidesInWords() {
  const { split_at, segment_col, focus } = run.options;
  return split_at
    ? `The focus is the baskets from ${moment(split_at)} on, and the base is the earlier ones.`
    : `The focus is the baskets whose ${segment_col} is ${focus}, and the base is all the others.`;
}

function trendInWords() {
  const { trend } = run.options;
  return trend && `Partners that sold more than usual in the last ${trend} before the lists were made score higher.`;
}

const RANKINGS = {
  basket_share:
    "It favours the partners that are likeliest to be one of the other items in a basket with the item. A very " +
    "large basket counts for less, and an item with few sales leans on the best-sellers.",
  confidence: "It favours the partners that are in the most baskets with the item, which often sell well anyway.",
  pair_count: "It favours the partners that are in the most baskets with the item, which often sell well anyway.",
  llr: "It favours the partners with the firmest evidence of a tie to this item in particular.",
  cosine: "It favours partners that are often bought with the item, and seldom without it.",
  jaccard: "It favours partners that share most of their baskets with the item.",
  lift: "It favours partners that are far commoner with the item than without, which puts rare flukes first.",
  adjusted_lift: "It favours partners that meet the item most beyond chance, which puts rare flukes first.",
  pair_value: "It favours the partners that bring in the most together with the item.",
  attached_value: "It favours the partners that bring in the most in the item's baskets.",
  best_sellers: "The baseline to beat: every item gets the same list, of what was in the most baskets.",
  recent_best_sellers:
    "A second baseline: what sold best just before the test, in a period as long as the test. With seasons, it is " +
    "the harder one to beat.",
};
const rankingInWords = (name) => RANKINGS[name] ?? `It favours the partners with the highest ${named(name)}.`;

// The columns that a run has only if it asks for them, with what each means.
const COLUMN_MEANINGS = {
  pair_value:
    "Pair value is what both items brought in, in the baskets that hold both. A basket is part of many pairs, so " +
    "it does not add up over pairs.",
  attached_value: "Attached value is the part of that which comes from the partner, so for A→B from B.",
  adjusted_lift: "Adjusted lift allows for the sizes of the baskets, so that 1 is chance.",
  p_value:
    "The p-value is how often chance alone would give so many baskets with both. Lower is stronger, but among " +
    "thousands of pairs some are low by luck.",
};
const ASKED_FOR = Object.keys(COLUMN_MEANINGS);

/** Explains those of these columns that the table has. */
function columnMeanings() {
  const present = ASKED_FOR.filter((name) => data.numbers.some((column) => column.startsWith(name)));
  return present.map((name) => COLUMN_MEANINGS[name]).join(" ");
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

// What stands between the two items of a pair. Without a direction, lift and change are the same both ways.
const PAIR_SIGN = isDirected || !["lift", "change"].includes(measure) ? "→" : "+";

const HEADINGS = {
  pair_count: isDirected || run.options.within ? "Baskets with the pair" : "Baskets with both",
  count_a: "Baskets with A",
  count_b: "Baskets with B",
  antecedent_count: "Baskets with the first",
  consequent_count: "Baskets with the second",
  score: `Score (${ranking.replaceAll("_", " ")})`,
  change_size: "Size of change",
  association_change: "Change in tie",
  p_value: "p-value",
  llr: "Log-likelihood ratio",
  npmi: "NPMI",
};

/** A column with no entry in HEADINGS, such as that of a new measure, is headed by its own name. */
function heading(name) {
  const [, column, side] = name.match(/^(.+)_(base|focus)$/) ?? [];
  if (side) return `${heading(column)} (${side})`;
  const words = name.replace(/_ab$/, " A→B").replace(/_ba$/, " B→A").replaceAll("_", " ");
  return HEADINGS[name] ?? words[0].toUpperCase() + words.slice(1);
}

/** A heading as it is written within a sentence. An acronym keeps its capitals. */
const named = (name) => heading(name).replace(/^.[a-z]/, (start) => start.toLowerCase());

/** An order as it is written after "by". The only reversed orders that a page holds are those of falls. */
const orderInWords = (order) => (order.startsWith("-") ? `${named(order.slice(1))}, falls first` : named(order));

const moment = (time) => time.replace("T", " ").replace(/Z$|\+00:00$/, "");
const share = new Intl.NumberFormat("en", { style: "percent", maximumSignificantDigits: 6 }).format;
const listed = (words) => new Intl.ListFormat("en").format(words);
const whole = new Intl.NumberFormat("en").format;
const precise = new Intl.NumberFormat("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }).format;

const PERCENTAGES = /^(support|confidence|hit_rate|recall|coverage)/;
const AMOUNTS = /^(pair|attached)_value/;

/** Values have up to four decimal places. Only those below 1 need more than two. */
const amount = (value) =>
  value.toLocaleString("en", { minimumFractionDigits: 2, maximumFractionDigits: Math.abs(value) < 1 ? 4 : 2 });
const signed = new Intl.NumberFormat("en", {
  signDisplay: "exceptZero", minimumFractionDigits: 1, maximumFractionDigits: 1,
}).format;

function pValue(value) {
  // The smallest ones are stored as 0, which no chance is.
  if (value < 1e-300) return "<1e-300";
  return value < 0.001 ? value.toExponential(1) : precise(value);
}

/** A value of the named column, as the page shows it. */
function formatted(name, value) {
  if (value === null) return "–";
  if (name === "source") return value ? "popular" : "pair";
  if (AMOUNTS.test(name === "score" ? ranking : name)) return amount(value);
  if (name.startsWith("p_value")) return pValue(value);
  if (name.endsWith("change")) return signed(value);
  if (PERCENTAGES.test(name)) return value === 0 ? "0%" : `${precise(100 * value)}%`;
  if (data.wholeNumbers?.includes(name) || Math.abs(value) >= 1000) return whole(Math.round(value));
  if (value !== 0 && Math.abs(value) < 1e-6) return value.toExponential(2);
  return precise(value);
}

/** The heading and the value of each number that the charts show of a pair. */
function pairFacts(row) {
  const fact = (name) => [heading(name), formatted(name, row[name])];
  if (data.isComparison) {
    const bothSides = (name) => [
      `${heading(name)}, base → focus`,
      `${formatted(name, row[`${name}_base`])} → ${formatted(name, row[`${name}_focus`])}`,
    ];
    const onSides = ["pair_count", "support", "lift", "pair_value"].filter((name) => hasNumber(`${name}_base`));
    return [...onSides.map(bothSides), fact("change"), fact("association_change")];
  }
  const names = isRankedLists ? ["pair_count", "score"] : ["pair_count", "support", measure];
  return [...names, ...ASKED_FOR.filter(hasNumber)].map(fact);
}

const segmentName = (position) => shownName(position) ?? "(none)";

/** What a list or a chart says when it is drawn from part of a segment's rows. */
function heldOf(segment) {
  const whose = run.segments ? "this segment's" : "the";
  return `This page holds ${whole(segment.rows.length)} of ${whose} ${whole(segment.total)} ${WORDS.rows}.`;
}
