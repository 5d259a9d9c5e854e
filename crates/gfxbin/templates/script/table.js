// A table that sorts by its headings, has pages, and whose rows can be pressed.
//
// A column has an `id`, a `title`, a `kind` that is its cells' class, and:
//   key(row)     a number to sort by; rows with none go last
//   order        1 or -1, for the first press on its heading
//   cell(row)    what it shows, or `cells(rows)` for a whole page at once
//   tone(row)    a class that colours the cell, if any
// The first column of the kind "name" holds each row's button.

class Table {
  #options;
  #headings;
  #body;
  #position = element("output", {});
  #previous = button({ onclick: () => this.#turn(-1) }, "Previous");
  #next = button({ onclick: () => this.#turn(1) }, "Next");
  #sorted;
  #shown;
  #keeps = () => true;
  #page = 0;

  // The options are `label`, `rows`, `columns`, `onPress(row)`, any `pageSize`, and:
  //   sortKey    where the state keeps the order: a column's id, after a `-` if it is reversed
  //   sortedBy   the column's id until then
  constructor(container, options) {
    this.#options = { pageSize: Infinity, ...options };
    const { label, columns, rows, pageSize, sortKey } = this.#options;
    this.#headings = columns.map((column) => this.#heading(column));
    const table = tableOf(label, this.#headings, []);
    this.#body = table.tBodies[0];
    container.append(table);
    if (pageSize < Infinity) {
      this.#previous.hidden = this.#next.hidden = rows.length <= pageSize;
      container.append(div("pages", this.#previous, this.#position, this.#next));
    }
    watch([sortKey], () => this.#sort());
  }

  filter(keeps) {
    this.#keeps = keeps;
    this.#shown = this.#sorted.filter(keeps);
    this.#page = 0;
    this.#draw();
  }

  // Shows which rows of the page are chosen, without drawing them anew.
  mark(isChosen) {
    this.#options.isChosen = isChosen;
    for (const [index, row] of this.#rowsOfPage().entries()) {
      this.#body.rows[index].querySelector("button").ariaPressed = isChosen(row);
    }
  }

  #order() {
    const { columns, sortKey, sortedBy } = this.#options;
    const id = chosen(sortKey).replace(/^-/, "");
    const column = columns.find((it) => it.id === id) ?? columns.find((it) => it.id === sortedBy);
    return { column, isReversed: chosen(sortKey).startsWith("-") };
  }

  #heading(column) {
    const onclick = () => {
      const order = this.#order();
      const reverses = order.column === column && !order.isReversed;
      choose({ [this.#options.sortKey]: reverses ? `-${column.id}` : column.id });
    };
    const sorter = button({ onclick, title: column.about ?? "" }, column.title);
    return headerCell("col", column.kind, sorter);
  }

  #sort() {
    const { columns, rows } = this.#options;
    const { column, isReversed } = this.#order();
    const direction = isReversed ? -column.order : column.order;
    const keyOf = (row) => direction * (column.key(row) ?? direction * Number.MAX_VALUE);
    const keys = Float64Array.from(rows, keyOf);
    const order = range(rows.length).sort((a, b) => keys[a] - keys[b]);
    this.#sorted = order.map((index) => rows[index]);

    for (const heading of this.#headings) heading.ariaSort = null;
    this.#headings[columns.indexOf(column)].ariaSort = direction > 0 ? "ascending" : "descending";
    this.filter(this.#keeps);
  }

  #turn(step) {
    const page = this.#page + step;
    if (page < 0 || page * this.#options.pageSize >= this.#shown.length) return;
    this.#page = page;
    this.#draw();
  }

  #start() {
    return this.#page && this.#page * this.#options.pageSize;
  }

  #rowsOfPage() {
    return this.#shown.slice(this.#start(), this.#start() + this.#options.pageSize);
  }

  #draw() {
    const rows = this.#rowsOfPage();
    const contents = this.#options.columns.map(
      (column) => column.cells?.(rows) ?? rows.map(column.cell),
    );
    const line = (row, index) =>
      this.#line(
        row,
        contents.map((cells) => cells[index]),
      );
    this.#body.replaceChildren(...rows.map(line));
    if (this.#options.isChosen) this.mark(this.#options.isChosen);

    const end = this.#start() + rows.length;
    const position = `${number(this.#start() + 1)} to ${number(end)} of ${number(this.#shown.length)}`;
    this.#position.value = end ? position : "None";
    // A button that is really disabled would lose the focus.
    this.#previous.ariaDisabled = this.#page === 0;
    this.#next.ariaDisabled = end === this.#shown.length;
  }

  #line(row, contents) {
    const { columns, onPress } = this.#options;
    const own = columns.findIndex((column) => column.kind === "name");
    const cells = columns.map((column, index) => {
      const content = index === own ? button({}, contents[index]) : contents[index];
      return tableCell(column, content, column.tone?.(row));
    });
    return pressableRow(cells, () => onPress(row));
  }
}
