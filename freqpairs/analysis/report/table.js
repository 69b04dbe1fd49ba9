// A table that sorts by any column and shows a page at a time.

function itemColumn(title, itemOf, choose) {
  return {
    title,
    isName: true,
    value: (row) => itemOf(row).name,
    cell: (row) => element("button", { onclick: () => choose(itemOf(row)) }, ...itemName(itemOf(row))),
  };
}

function numberColumn(name, title = heading(name)) {
  return { name, title, value: (row) => row[name], cell: (row) => formatted(name, row[name]) };
}

class Table {
  #rows = [];
  #first = 0;

  constructor(parent, columns, { pageSize, sortBy }) {
    Object.assign(this, { columns, pageSize });
    this.headings = columns.map((column) => {
      const button = element("button", { onclick: () => this.#sortBy(column) }, column.title);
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
    this.#sortBy(columns.find((column) => column.name === sortBy));
  }

  show(rows) {
    this.#rows = sorted(rows, this.order.value, this.descending);
    this.#turnTo(0);
  }

  #sortBy(column) {
    this.descending = column === this.order ? !this.descending : !column.isName && column.name !== "rank";
    this.order = column;
    this.headings.forEach((cell, i) => {
      cell.ariaSort = this.columns[i] !== column ? null : this.descending ? "descending" : "ascending";
    });
    this.show(this.#rows);
  }

  #turnTo(first) {
    this.#first = first;
    const page = this.#rows.slice(first, first + this.pageSize);
    const cell = (row, column) => element("td", { className: column.isName ? "name" : "" }, column.cell(row));
    this.body.replaceChildren(...page.map((row) => element("tr", {}, ...this.columns.map((c) => cell(row, c)))));
    const [last, total] = [first + page.length, this.#rows.length];
    this.status.textContent = total ? `${whole(first + 1)} to ${whole(last)} of ${whole(total)}` : "Nothing to show";
    this.previous.disabled = first === 0;
    this.next.disabled = last === total;
  }
}
