// Shows the result of `evaluate`, with a bar for each ranking and score, beside that of plain best-sellers.

const SCORES = {
  hit_rate: "How often an item's list held another item of the same basket.",
  recall: "The share of a basket's other items that the list held.",
  coverage: "The share of items that appear in some list.",
};
const BASELINE = "best_sellers";

function verdict(rows) {
  const scored = rows.filter((row) => row.hit_rate !== null);
  const baseline = scored.find((row) => row.ranking === BASELINE);
  const [best] = sorted(scored.filter((row) => row !== baseline), (row) => row.hit_rate);
  if (!best || !baseline) return "No held-out basket could be scored.";
  const [rate, theirs] = [best, baseline].map((row) => formatted("hit_rate", row.hit_rate));
  const winners = scored.filter((row) => row.hit_rate === best.hit_rate).map((row) => row.ranking);
  const basis = `On ${whole(best.scored_baskets)} held-out basket${best.scored_baskets === 1 ? "" : "s"}`;
  return best.hit_rate > baseline.hit_rate
    ? `${basis}, ${listed(winners)} had the highest hit rate: ${rate}, against ${theirs} for best-sellers.`
    : `${basis}, no ranking beat best-sellers: their hit rate was ${theirs}, and the next was ${rate}.`;
}

function scoreChart(rows, name) {
  const longest = Math.max(...rows.map((row) => row[name])) || 1;
  const bar = (row) => {
    const fill = element("i", { className: row.ranking === BASELINE ? "baseline" : "" });
    fill.style.width = `${(100 * row[name]) / longest}%`;
    const label = row.ranking === BASELINE ? "best-sellers" : row.ranking;
    return [element("dt", {}, label), element("dd", {}, fill), element("dd", {}, formatted(name, row[name]))];
  };
  const bars = element("dl", { className: "bars" }, ...rows.flatMap(bar));
  const hint = element("p", { className: "hint" }, SCORES[name]);
  return element("section", { className: name }, element("h2", {}, heading(name)), hint, bars);
}

function showScores() {
  const bySegment = new Map();
  for (const row of data.scores) bySegment.set(row.segment, [...(bySegment.get(row.segment) ?? []), row]);
  const groups = [...bySegment.values()];
  const labels = groups.map(([row]) => `${segmentName(row.segment)} (${whole(row.scored_baskets)} scored)`);
  offerSegments(labels, (chosen) => {
    const rows = sorted(groups[chosen] ?? [], (row) => row.hit_rate);
    say("verdict", verdict(rows));
    byId("scores").replaceChildren(...Object.keys(SCORES).map((name) => scoreChart(rows, name)));
  });
  const partial = `This page has the ${whole(groups.length)} segments with the most baskets; --output writes them all.`;
  say("coverage", data.hasAllScores ? "" : partial);
}
