// The columns that several tables have.

// A column of counts, the largest first. A zero is quiet, and any other has `tone`.
function countColumn({ valueOf, tone = "", ...column }) {
  return {
    kind: "number",
    order: -1,
    key: valueOf,
    cell: (row) => number(valueOf(row)),
    tone: (row) => (valueOf(row) ? tone : "quiet"),
    ...column,
  };
}

function gpuColumn(targetOfRow) {
  return {
    id: "gpu",
    title: "GPU",
    kind: "gpu",
    order: 1,
    key: (row) => targetOfRow(row).rank,
    cell: (row) => targetOfRow(row).name,
  };
}

// The names are shortened to about `room` characters.
function nameColumn(nameOfRow, namesakes, room) {
  let ranks;
  return {
    id: "name",
    title: "Kernel",
    kind: "name",
    order: 1,
    key: (row) => (ranks ??= rankNames()).get(nameOfRow(row)),
    cells(rows) {
      const labels = tellApart(rows.map(nameOfRow).map(displayName), room);
      const notes = namesakeNotes(rows, namesakes);
      return labels.map((label, index) => {
        const note = notes[index] ? [" ", span("namesake", ...breakable(notes[index]))] : [];
        return span("", ...breakable(label), ...note);
      });
    },
  };
}

const collator = new Intl.Collator("en", { numeric: true });

function rankNames() {
  const texts = names.map(displayName).map(briefName);
  const order = range(names.length).sort((a, b) => collator.compare(texts[a], texts[b]));
  return new Map(order.map((name, rank) => [names[name], rank]));
}
