// The partners of one item.

const MOST_MATCHES = 6;

class Lookup {
  constructor() {
    const names = isRankedLists ? ["rank", "pair_count", "score"] : ["pair_count", "confidence", "lift"];
    const numbers = names.filter((name) => name in Row.prototype).map((name) => numberColumn(name));
    const partner = itemColumn("Partner", (row) => row.b, (item) => this.choose(item));
    const narrow = (rows, order) => this.#trulyBest(rows, order);
    this.table = new Table(byId("partners"), [partner, ...numbers], { pageSize: 8, sortBy: names[0], narrow });
    byId("item-search").oninput = () => this.choose(this.#matches()[0]);
  }

  show(segment) {
    this.segment = segment;
    this.choose(segment.items.find((item) => item.id === this.item?.id) ?? this.#matches()[0]);
  }

  choose(item) {
    this.item = item;
    const chip = (match) =>
      element("button", { ariaPressed: match === item, onclick: () => this.choose(match) }, ...itemName(match));
    const matches = this.#matches();
    const more = matches.length - MOST_MATCHES;
    const { items: held, totalItems, rows } = this.segment;
    const among = `This page has ${whole(held.length)} of the ${whole(totalItems)} items.`;
    byId("matches").replaceChildren(
      ...matches.slice(0, MOST_MATCHES).map(chip),
      more > 0 ? element("small", {}, `and ${whole(more)} more`) : "",
      held.length < totalItems ? element("small", {}, among) : "",
    );
    const absent = held.length < totalItems ? "No such item on this page" : `No such item in the ${WORDS.rows}`;
    byId("chosen").replaceChildren(...(item ? itemName(item) : [absent]));
    const partners = bothWays(rows.filter((row) => row.a === item || row.b === item)).filter((row) => row.a === item);
    say("chosen-hint", item ? this.#hint(item, partners) : "");
    this.table.show(partners);
  }

  #matches() {
    const query = byId("item-search").value.trim();
    const [found, exact] = [matching(this.segment.items, query), fold(query)];
    return query ? sorted(found, (item) => item.searchText.split("\n").includes(exact)) : found;
  }

  /** The page may hold further partners for the sake of other lists. Better ones may be missing between those. */
  #trulyBest(rows, order) {
    const { total = 0, depth } = this.item ?? {};
    const isRanked = depth > 0 && data.orders.item.includes(order === "confidence" ? "pair_count" : order);
    const note = isRanked
      ? `The best ${whole(depth)} of its ${whole(total)} partners, by ${named(order)}.`
      : `${whole(rows.length)} of its ${whole(total)} partners. Those that this page lacks may come before them.`;
    say("partners-note", rows.length < total ? note : "");
    return rows.length < total && isRanked ? rows.slice(0, depth) : rows;
  }

  #hint(item, partners) {
    if (!item.total) return "It is only a partner of other items.";
    const all = item.total > 1 ? `All ${whole(item.total)} partners.` : "Its one partner.";
    const count = partners.length < item.total ? "" : all;
    if (partners.some((row) => row.source)) return `${count} A filled partner is a best-seller, and has no score.`;
    if (isRankedLists || !partners.length) return count;
    const share = isDirected || run.options.within ? "in which it makes a pair with" : "that also hold";
    return `${count} In ${whole(partners[0].baskets)} baskets. Confidence is the share of those ${share} the partner.`;
  }
}
