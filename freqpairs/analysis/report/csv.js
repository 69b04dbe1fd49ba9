// Saves rows with the result's own columns. Text is quoted, and kept from running as a formula, as in CSV output.

const FORMULA = /^([ \t\n\f\r]*[=+\-@\uff1d\uff0b\uff0d\uff20]|['\t\r])/;
const PLAIN_NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$/;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = FORMULA.test(value) && !PLAIN_NUMBER.test(value) ? `'${value}` : value;
  return /[,"\r\n]|^$/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/** A function from a row to its value in this column. */
function csvColumn(name, position) {
  if (run.segments && position === 0) return (row) => data.names[row.a.segment.position];
  if (name === "baskets") return (row) => row.a.segment.baskets;
  if (name === "source") return (row) => formatted(name, row.source);
  if (data.numbers.includes(name)) return (row) => row[name];
  const side = name.replace(/_label$/, "") === data.itemColumns[0] ? "a" : "b";
  const positions = data[name.endsWith("_label") ? "item.label" : "item.id"];
  return (row) => data.names[positions[row[side].index]];
}

function download(rows, fileName) {
  const columns = data.columns.map(csvColumn);
  const lines = [data.columns, ...rows.map((row) => columns.map((valueOf) => valueOf(row)))];
  // Without the byte order mark, Excel would garble every name outside ASCII.
  const text = `\ufeff${lines.map((cells) => `${cells.map(csvCell).join(",")}\n`).join("")}`;
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  element("a", { href, download: fileName }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
