// The details of one change.

const REGRESSIONS = {
  spills: "more spills",
  scratch: "more scratch",
  occupancy: "fewer waves",
  lost_gpu: "its GPU has no code now",
  dynamic_stack: "a dynamic stack",
};

function beforeAndNow(row) {
  const isKnown = ({ id }) => (changes.old[id][row] ?? changes.new[id][row]) != null;
  const side = (title, figures) => ({
    title,
    kind: "number",
    cell: ({ id }) => number(figures[id][row]),
  });
  const columns = [
    { title: "Figure", kind: "term", cell: (figure) => figure.title },
    side("Before", changes.old),
    { ...side("Now", changes.new), tone: (figure) => toneOfChange(row, figure) },
  ];
  const known = [...FIGURES, ...OTHER_FIGURES].filter(isKnown);
  return div("narrow", plainTable("Figures", columns, known));
}

function showChange(row) {
  const name = names[changes.name[row]];
  const target = targets[changes.target[row]];
  const file = changes.file[row];
  const facts = factList({
    Change: verdictOf(row).word,
    Regressions: list(changes.regressions[row].map((regression) => REGRESSIONS[regression])),
    GPU: target.name,
    "GPU before": targets[changes.old_target[row]]?.name,
    Instructions: { true: "the same", false: "different" }[changes.same_code[row]],
    ...spellingsOf(name),
    "Name before": names[changes.old_name[row]]?.demangled,
    File: files[file],
  });
  const isThis = ({ kernel }) =>
    nameOf(kernel) === name && targetOf(kernel) === target && fileOf(kernel) === file;
  const spot = data.hot_spots.find(isThis);
  openDialog(kernelTitle(name), beforeAndNow(row), spot && explanationOf(spot), facts);
}
