// A table that sorts by any column and shows a page at a time.

/** A column has a `title`, a `value` by which to sort a row, and a `cell` that shows it. This one holds items. */
function itemColumn(title, itemOf, choose) {
  return {
    title,
    isName: true,
    value: (row) => alphabetical(itemOf(row)),
    cell: (row) => {
      const filled = row.source && itemOf(row) === row.b ? [" ", element("mark", {}, "filled")] : [];
      return element("button", { onclick: () => choose(itemOf(row)) }, ...itemName(itemOf(row)), ...filled);
    },
  };
}

function numberColumn(name) {
  return { name, title: heading(name), value: (row) => row[name], cell: (row) => formatted(name, row[name]) };
}

/** Whether the first click on a heading puts the highest values first. */
const startsHigh = (column) => !column.isName && !data.lowIsBest.includes(column.name);

// The rows of a comparison start in this order, which is that of no column.
const LARGEST_CHANGES = numberColumn("change_size");

class Table {
  rows = [];
  #unsorted = [];
  #first = 0;

  /**
   * `sortBy` is a column, or the name of one. `narrow` gets the sorted rows and the name of their order, as in
   * columns.py, and returns the rows to show.
   */
  constructor(parent, columns, { pageSize, sortBy, narrow }) {
    Object.assign(this, { columns, pageSize, narrow });
    this.headings = columns.map((column) => {
      const onclick = () => {
        this.#setOrder(column);
        this.show(this.#unsorted);
      };
      const button = element("button", { onclick }, column.title);
      return element("th", { className: column.isName ? "name" : "", scope: "col" }, button);
    });
    this.body = element("tbody");
    this.status = element("span", { className: "hint", role: "status" });
    this.previous = element("button", { onclick: () => this.#turnTo(this.#first - pageSize) }, "Previous");
    this.next = element("button", { onclick: () => this.#turnTo(this.#first + pageSize) }, "Next");
    const table = element("table", {}, element("thead", {}, element("tr", {}, ...this.headings)), this.body);
    parent.append(
      element("div", { className: "scroll" }, table),
      element("nav", {}, this.status, this.previous, this.next),
    );
    this.#setOrder(columns.find((column) => column.name === sortBy) ?? sortBy);
  }

  show(rows) {
    this.#unsorted = rows;
    this.sorted = sorted(rows, this.order.value, this.descending);
    this.refresh();
  }

  refresh() {
    const bestFirst = this.descending === startsHigh(this.order);
    this.rows = this.narrow(this.sorted, bestFirst ? this.order.name : `-${this.order.name}`);
    this.#turnTo(0);
  }

  #setOrder(column) {
    this.descending = column === this.order ? !this.descending : startsHigh(column);
    this.order = column;
    this.headings.forEach((cell, i) => {
      // A reversed column sorts by the negative of what it shows.
      const direction = this.descending !== Boolean(column.isReversed) ? "descending" : "ascending";
      cell.ariaSort = this.columns[i] === column ? direction : null;
    });
  }

  #turnTo(first) {
    this.#first = first;
    const page = this.rows.slice(first, first + this.pageSize);
    const cell = (row, column) => element("td", { className: column.isName ? "name" : "" }, column.cell(row));
    this.body.replaceChildren(...page.map((row) => element("tr", {}, ...this.columns.map((c) => cell(row, c)))));
    const last = first + page.length;
    const total = this.rows.length;
    this.status.textContent = total ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "Nothing to show";
    this.previous.disabled = first === 0;
    this.next.disabled = last === total;
  }
}
