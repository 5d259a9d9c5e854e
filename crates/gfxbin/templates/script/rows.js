// The markup that all tables share.

function tableOf(label, headings, lines) {
  const head = element("thead", {}, element("tr", {}, ...headings));
  return element("table", { ariaLabel: label }, head, element("tbody", {}, ...lines));
}

// It carries its column's title, which a phone shows beside it.
function tableCell({ title, kind }, content, tone = "") {
  const cell = element("td", { className: `${kind} ${tone}` }, content);
  cell.dataset.title = title;
  return cell;
}

// One of `cells` must hold a button, which is how a keyboard presses the row.
const pressableRow = (cells, onclick) =>
  element("tr", { className: "pressable", onclick }, ...cells);

// A table that is only read. Its columns are those of a `Table`, with no `id`, `key` or `order`.
function plainTable(label, columns, rows) {
  const headings = columns.map(({ title, kind }) => headerCell("col", kind, title));
  const lines = rows.map((row) => {
    const cells = columns.map((column) => tableCell(column, column.cell(row), column.tone?.(row)));
    return element("tr", {}, ...cells);
  });
  return tableOf(label, headings, lines);
}
