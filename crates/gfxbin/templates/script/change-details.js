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

// In one file, only the figures tell namesakes apart.
const isNewSide = (kernel, row) =>
  nameOf(kernel) === changedName(row) &&
  targetOf(kernel) === changedTarget(row) &&
  fileOf(kernel) === changedFile(row) &&
  FIGURES.every(({ id }) => kernels[id][kernel] === changes.new[id][row]);

function showChange(row) {
  const name = changedName(row);
  const facts = factList({
    Change: verdictOf(row).word,
    Regressions: list(changes.regressions[row].map((regression) => REGRESSIONS[regression])),
    GPU: changedTarget(row).name,
    "GPU before": targets[changes.old_target[row]]?.name,
    Instructions: { true: "the same", false: "different" }[changes.same_code[row]],
    ...spellingsOf(name),
    "Name before": names[changes.old_name[row]]?.demangled,
    File: files[changedFile(row)],
  });
  const spot = data.hot_spots.find(({ kernel }) => isNewSide(kernel, row));
  openDialog(kernelTitle(name), beforeAndNow(row), spot && explanationOf(spot), facts);
}
