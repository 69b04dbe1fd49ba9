// The look-up finds an item by its name, and lists its partners.

const FIRST_MATCHES = 6;
const FURTHER_MATCHES = 30;

/** The numbers beside each partner. The list starts in the order of the first. */
function partnerNumbers() {
  if (data.isComparison) {
    const sides = ["pair_count_base", "pair_count_focus", "pair_value_base", "pair_value_focus"];
    return ["change", "association_change", ...sides].filter(hasNumber);
  }
  const usual = isRankedLists ? ["rank", "pair_count", "score"] : ["pair_count", "confidence", "lift"];
  return [...usual, "pair_value", "attached_value", "adjusted_lift"].filter(hasNumber);
}

class Lookup {
  #shownMatches = FIRST_MATCHES;

  constructor() {
    const numbers = partnerNumbers().map((name) => numberColumn(name));
    const sortBy = data.isComparison ? LARGEST_CHANGES : numbers[0];
    const partner = itemColumn("Partner", (row) => row.b, (item) => this.open(item));
    const narrow = (rows, order) => this.#trulyBest(rows, order);
    this.table = new Table(byId("partners"), [partner, ...numbers], { pageSize: 8, sortBy, narrow });
    byId("item-search").oninput = () => {
      this.#shownMatches = FIRST_MATCHES;
      this.#choose(this.#matches()[0]);
    };
  }

  /** Turns to another segment, and stays with the chosen item if that segment has it. */
  show(segment) {
    this.segment = segment;
    this.#choose(segment.items.find((item) => item.id === this.item?.id) ?? this.#matches()[0]);
  }

  /** Shows an item, or a row's pair above the partners of its first item, and scrolls there. */
  open(record) {
    if (record instanceof Row) this.#choose(record.a, record);
    else this.#choose(record);
    // On a small screen the answer may not fit. Its top matters most, as that says what the list is.
    const answer = byId("answer");
    answer.scrollIntoView({ block: "nearest" });
    if (answer.getBoundingClientRect().top < 0) answer.scrollIntoView({ block: "start" });
  }

  #choose(item, pair) {
    this.item = item;
    this.#showMatches();
    byId("pair").replaceChildren(...(pair ? this.#pairCard(pair) : []));

    const { items: held, totalItems, rows } = this.segment;
    const absent = held.length < totalItems ? "No such item on this page" : `No such item in the ${WORDS.rows}`;
    byId("chosen").replaceChildren(...(item ? itemName(item) : [absent]));
    const partners = bothWays(rows.filter((row) => row.a === item || row.b === item)).filter((row) => row.a === item);
    say("direction", item && isDirected ? directionOfPartners() : "");
    say("chosen-hint", item ? this.#hint(item, partners) : "");
    this.table.show(partners);
  }

  /** The pair's own numbers. The list below may have it on a later page, or not at all. */
  #pairCard(row) {
    const name = (item) => element("button", { onclick: () => this.open(item) }, ...itemName(item));
    const fact = ([title, value]) => element("div", {}, element("dt", {}, title), element("dd", {}, value));
    return [
      element("h3", {}, name(row.a), ` ${PAIR_SIGN} `, name(row.b)),
      element("dl", {}, ...pairFacts(row).map(fact)),
    ];
  }

  /** The items that the search finds, the closest first. */
  #matches() {
    const query = byId("item-search").value.trim();
    if (!query) return this.segment.items;
    const folded = fold(query);
    const closeness = (item) => {
      if (item.id === query) return 3;
      if (item.label === query) return 2;
      return item.searchText.split("\n").includes(folded) ? 1 : 0;
    };
    return sorted(matching(this.segment.items, query), closeness);
  }

  #showMatches() {
    const chip = (item) =>
      element("button", { ariaPressed: item === this.item, onclick: () => this.open(item) }, ...itemName(item));
    const matches = this.#matches();
    const parts = matches.slice(0, this.#shownMatches).map(chip);
    const more = matches.length - this.#shownMatches;
    if (more > 0) {
      parts.push(element("button", { id: "more", onclick: () => this.#showMore() }, `and ${whole(more)} more`));
    }
    const { items: held, totalItems } = this.segment;
    if (held.length < totalItems) {
      parts.push(element("small", {}, `This page has ${whole(held.length)} of the ${whole(totalItems)} items.`));
    }
    byId("matches").replaceChildren(...parts);
  }

  #showMore() {
    const firstNew = this.#shownMatches;
    this.#shownMatches += FURTHER_MATCHES;
    this.#showMatches();
    // The button that had the keyboard's focus is gone.
    byId("matches").children[firstNew].focus();
  }

  /**
   * Cuts a partial list to the partners that are known to be the best, and says so. The page may hold further
   * partners for the sake of other lists, but better ones may be missing between those.
   */
  #trulyBest(rows, order) {
    const { total = 0, depth } = this.item ?? {};
    if (rows.length >= total) {
      say("partners-note", "");
      return rows;
    }
    const ofAll = `of its ${whole(total)} partners`;
    if (depth > 0 && holdsOrder(data.orders.item, order === "confidence" ? "pair_count" : order)) {
      say("partners-note", `The ${data.isComparison ? "top" : "best"} ${whole(depth)} ${ofAll}, by ${orderInWords(order)}.`);
      return rows.slice(0, depth);
    }
    say("partners-note", `${whole(rows.length)} ${ofAll}. Those that this page lacks may come before them.`);
    return rows;
  }

  #hint(item, partners) {
    if (!item.total) return "It is only a partner of other items.";
    const share = isDirected || run.options.within ? "in which it makes a pair with" : "that also hold";
    const showsConfidence = hasNumber("confidence") && !isRankedLists && partners.length > 0;
    return paragraph(
      partners.length === item.total && (item.total > 1 ? `All ${whole(item.total)} partners.` : "Its one partner."),
      partners.some((row) => row.source) && "A filled partner is a best-seller, and has no score.",
      showsConfidence && `In ${whole(partners[0].baskets)} baskets.`,
      showsConfidence && `Confidence is the share of those ${share} the partner.`,
      data.isComparison && "The list starts with the largest changes, whether they are rises or falls.",
      hasNumber("attached_value") && "Attached value is the partner's part of the pair's value.",
    );
  }
}
