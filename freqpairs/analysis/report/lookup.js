// The partners of one item.

const MOST_MATCHES = 6;

class Lookup {
  constructor() {
    const numbers = recommending
      ? ["rank", "pair_count", "score"].map((name) => numberColumn(name))
      : ["pair_count", "confidence", "lift"].map((name) => numberColumn(name));
    const partner = itemColumn("Partner", (row) => row.b, (item) => this.choose(item));
    const sortBy = recommending ? "rank" : "pair_count";
    this.table = new Table(byId("partners"), [partner, ...numbers], { pageSize: 8, sortBy });
    byId("item-search").oninput = () => this.#chooseBestMatch();
  }

  show(rows) {
    this.rows = rows;
    this.items = commonestItems(rows);
    if (this.items.includes(this.item)) this.choose(this.item);
    else this.#chooseBestMatch();
  }

  choose(item) {
    this.item = item;
    const chip = (match) => {
      const properties = { title: match.full, ariaPressed: match === item, onclick: () => this.choose(match) };
      return element("button", properties, shortened(match.name, 28));
    };
    const matches = this.#matches();
    const more = matches.length - MOST_MATCHES;
    byId("matches").replaceChildren(
      ...matches.slice(0, MOST_MATCHES).map(chip),
      more > 0 ? element("small", {}, `and ${whole(more)} more`) : "",
    );
    byId("chosen").replaceChildren(...(item ? itemName(item) : ["No such item on this page"]));
    say("chosen-hint", item ? this.#hint(item) : "");
    this.table.show(this.#partners(item));
  }

  #chooseBestMatch() {
    this.choose(this.#matches()[0]);
  }

  #matches() {
    const query = byId("item-search").value.trim();
    const [matches, exact] = [matcher(query), fold(query)];
    const found = this.items.filter((item) => matches(item.searched));
    return query ? sorted(found, (item) => item.searched.split("\n").includes(exact)) : found;
  }

  #partners(item) {
    return this.rows.flatMap((row) => {
      if (row.a === item) return [{ confidence: row.confidence_ab, ...row }];
      return row.b === item && !directed ? [{ ...row, b: row.a, confidence: row.confidence_ba }] : [];
    });
  }

  #hint(item) {
    const partial = allRows.length < run.pairs ? " The full result may have more partners." : "";
    if (recommending) return `Its partners, best first.${partial}`;
    const baskets = whole(weights(this.rows).get(item));
    return `In ${baskets} baskets. Confidence is the share of those that also hold the partner.${partial}`;
  }
}
