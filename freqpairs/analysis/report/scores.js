// Shows the result of `evaluate` to the person who must choose a ranking. The verdicts come from evaluation.py.

const SCORES = {
  hit_rate: "How often an item's list held another item of the same basket. The verdict goes by this.",
  recall: "The share of a basket's other items that the list held.",
  coverage: "The share of items that appear in some list.",
};
const BASELINES = { best_sellers: "best-sellers", recent_best_sellers: "recent best-sellers" };
const rankingName = (row) => BASELINES[row.ranking] ?? row.ranking;
const isBaseline = (row) => row.ranking in BASELINES;
const points = (share) => `${(100 * share).toFixed(1)} points`;

/** What the lists were learned from, what they were tested on, and how. */
function describeTest() {
  const { holdout, per_item = 10, fill, containing, max_basket_size } = run.options;
  const { after, baskets } = data.holdout;
  const heldOut = after
    ? `the ${whole(baskets)} baskets of the last ${holdout}, which began after ${moment(after)} UTC`
    : `${whole(baskets)} baskets that were picked from all over the input, about ${share(holdout)} of it`;
  say("learned", paragraph(
    `Each item got a list of up to ${whole(per_item)} partners, as in "customers also bought".`,
    `The lists were learned from ${whole(run.baskets)} ${after ? "earlier " : ""}baskets.`,
    max_basket_size && `Baskets of more than ${max_basket_size} items were not learned from, but were tested on.`,
    fill ? "Short lists were filled up with best-sellers." : "Short lists were not filled up.",
    trendInWords(),
  ));
  say("tested", paragraph(
    `They were then tested on baskets that they had never seen: ${heldOut}.`,
    `Of those, ${whole(data.scores[0].scoredBaskets)} had a pair of items, and could be scored.`,
    `For each item in such a basket${containing ? ` that is among ${containing}` : ""}, the test asks whether its ` +
      "list holds something else from that basket.",
    "That shows how well the lists foresee what people buy, not how much more they would buy if they saw them.",
    !after && "A test on the newest baskets, with --time-col and a --holdout such as 28d, is closer to real use.",
  ));
}

function scoreChart(rows, name) {
  const longest = Math.max(...rows.map((row) => row[name])) || 1;
  const bar = (row) => {
    const fill = element("i", { className: isBaseline(row) ? "baseline" : "" });
    fill.style.width = `${(100 * row[name]) / longest}%`;
    const value = formatted(name, row[name]);
    return [element("dt", {}, rankingName(row)), element("dd", {}, fill), element("dd", {}, value)];
  };
  const bars = name in rows[0]
    ? element("dl", { className: "bars" }, ...rows.flatMap(bar))
    : element("p", {}, "This result has it only for each segment. Choose one above.");
  const hint = element("p", { className: "hint" }, SCORES[name]);
  return element("section", { className: name }, element("h2", {}, heading(name)), hint, bars);
}

/** Says what each ranking does, and how its hit rate stands against the better baseline's. */
function describeRankings(rows) {
  // The rows are in order of hit rate.
  const baseline = rows.find(isBaseline);
  const lead = (row) => {
    if (isBaseline(row) || row.hit_rate === null) return "";
    const gap = row.hit_rate - baseline.hit_rate;
    const standing = gap === 0 ? "Level with" : `${points(Math.abs(gap))} ${gap > 0 ? "ahead of" : "behind"}`;
    const margin = typeof row.margin === "number" ? `, with a margin of ${points(row.margin)}` : "";
    return `${standing} ${rankingName(baseline)}${margin}.`;
  };
  const entry = (row) => [
    element("dt", {}, rankingName(row)),
    element("dd", {}, rankingInWords(row.ranking), element("p", { className: "hint" }, lead(row))),
  ];
  byId("rankings").replaceChildren(...rows.flatMap(entry));
}

/** Says what it would cost to take the ranking that shows most of the range, in place of the one that hits most. */
function coverageTradeOff(rows) {
  const scored = rows.filter((row) => !isBaseline(row) && row.hit_rate !== null && typeof row.coverage === "number");
  if (scored.length < 2) return "";
  const [best] = scored;
  const [widest] = sorted(scored, (row) => row.coverage);
  const range = (row) => formatted("coverage", row.coverage);
  if (widest === best) return `Here no ranking hits more often than ${best.ranking}, or shows more of the range.`;
  return `Here ${widest.ranking} shows ${range(widest)} of the range, against ${range(best)} for ${best.ranking}, ` +
    `and gives up ${points(best.hit_rate - widest.hit_rate)} of hit rate for it.`;
}

function describeNextSteps() {
  const { ranking, hasWon, lacksInput, recommend, evaluate } = data.next;
  const step = (words, command) => [element("p", {}, words), element("pre", {}, command)];
  const steps = [];
  if (evaluate) {
    steps.push(...step("Test again, with best-sellers to fill up the lists that are short or missing:", evaluate));
  }
  const advice = hasWon
    ? `Write the lists of ${ranking} to lists.csv.`
    : `This test gives no firm reason to prefer these lists to best-sellers. To write those of ${ranking} anyway, ` +
      "which did best, run this.";
  steps.push(...step(`${advice} They are learned with the same options, and with nothing held out:`, recommend));
  byId("commands").append(...steps);
  say("commands-note", paragraph(
    run.segments && "This goes by all baskets together, as one run has one ranking for all segments.",
    lacksInput && "Put the paths of the input in place of INPUT.",
    recommend.includes("***") && "Put the credentials back in place of ***.",
    "The quotes are for a shell such as bash. Run it in the folder that the test was run in.",
  ));
}

function showScores() {
  byId("evaluation").hidden = false;
  describeTest();
  describeNextSteps();
  byId("no-margins").hidden = data.holdout.hasMargins;

  const nameOf = (group) => ("segment" in group ? segmentName(group.segment) : "All baskets together");
  const labels = data.scores.map((group) => `${nameOf(group)} (${whole(group.scoredBaskets)} scored)`);
  const show = (chosen) => {
    const group = data.scores[chosen];
    const rows = sorted(group.rows, (row) => row.hit_rate);
    const subject = "segment" in group ? `For ${data.columns[0]} ${nameOf(group)}` : "For all baskets together";
    say("verdict", `${run.segments ? subject : "Verdict"}: ${group.verdict}.`);
    byId("scores").replaceChildren(...Object.keys(SCORES).map((name) => scoreChart(rows, name)));
    describeRankings(rows);
    say("trade-off", coverageTradeOff(rows));
  };
  offerSegments(labels, show, { pinned: 1 });
  const segmentCount = whole(data.scores.length - 1);
  const partial = `This page has the ${segmentCount} segments with the most baskets; --output writes them all.`;
  say("coverage", data.hasAllScores ? "" : partial);
}
