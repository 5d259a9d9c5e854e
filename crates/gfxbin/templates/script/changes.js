// The kernels that changed since the baseline. The data has the worst first.

const CHANGES_ON_A_PAGE = 15;
const CHANGE_NAME_ROOM = 72;

const changedName = (row) => names[changes.name[row]];
const changedTarget = (row) => targets[changes.target[row]];
const changedFile = (row) => changes.file[row];

const isWorse = (row) => changes.regressions[row].length > 0 && !changes.whole_target[row];

const CHANGE_KINDS = [
  { id: "", label: "All", keeps: () => true },
  { id: "worse", label: "Worse", keeps: isWorse },
  { id: "changed", label: "Changed", keeps: (row) => changes.change[row] === "changed" },
  { id: "added", label: "Added", keeps: (row) => changes.change[row] === "added" },
  { id: "removed", label: "Removed", keeps: (row) => changes.change[row] === "removed" },
];

// A side that lacks the kernel counts as 0. One that only lacks the figure tells nothing.
function growthOf(row, id) {
  const before = changes.old[id][row];
  const after = changes.new[id][row];
  if (changes.change[row] === "changed" && (before == null || after == null)) return 0;
  return (after ?? 0) - (before ?? 0);
}

function verdictOf(row) {
  const change = changes.change[row];
  if (changes.whole_target[row]) {
    const isLost = changes.regressions[row].length > 0;
    return { word: isLost ? "GPU lost" : `GPU ${change}`, tone: isLost ? "bad" : "quiet" };
  }
  if (change === "added") {
    const fault = changes.regressions[row][0]?.replace("_", " ");
    return fault ? { word: `new, ${fault}`, tone: "bad" } : { word: "new", tone: "code" };
  }
  if (isWorse(row)) return { word: "worse", tone: "bad" };
  const harms = FIGURES.map(({ id, worse = 0 }) => worse * growthOf(row, id));
  const isBetter =
    change === "changed" && harms.some((harm) => harm < 0) && harms.every((harm) => harm <= 0);
  return isBetter ? { word: "better", tone: "good" } : { word: change, tone: "quiet" };
}

function toneOfChange(row, { id, worse = 0, tone = "bad" }) {
  const change = changes.change[row];
  if (growthOf(row, id) === 0) return "quiet same";
  if (change === "removed") return "quiet";
  const harm = worse * growthOf(row, id);
  if (harm > 0) return tone;
  return harm < 0 && change === "changed" ? "good" : "";
}

function changeCell(row, id) {
  const before = changes.old[id][row];
  const after = changes.new[id][row];
  if (before == null || after == null || before === after) return number(after ?? before);
  return span("", span("before", `${number(before)} → `), number(after));
}

const VERDICT_COLUMN = {
  id: "rank",
  title: "Change",
  about: "The worst first",
  kind: "kind",
  order: 1,
  key: (row) => row,
  cell: (row) => badge(verdictOf(row)),
};

function growthColumn(figure) {
  return {
    id: figure.id,
    title: figure.title,
    about: "Sorts by the change",
    kind: "number",
    order: -(figure.worse ?? 1),
    key: (row) => growthOf(row, figure.id),
    cell: (row) => changeCell(row, figure.id),
    tone: (row) => toneOfChange(row, figure),
  };
}

function changeColumns(rows) {
  const moved = FIGURES.filter(({ id }) => rows.some((row) => growthOf(row, id)));
  const namesakes = findNamesakes(rows, changedName, changedTarget, changedFile);
  return [
    VERDICT_COLUMN,
    nameColumn(changedName, namesakes, CHANGE_NAME_ROOM),
    gpuColumn(changedTarget),
    ...moved.map(growthColumn),
  ];
}

function kindButton(kind, rows, ariaPressed) {
  const count = element("b", {}, number(sum(rows, kind.keeps)));
  const onclick = () => choose({ change: kind.id });
  return button({ ariaPressed, onclick }, `${kind.label} `, count);
}

function drawChanges() {
  if (!changes) return;
  drawGpuChanges();
  const rows = range(changes.name.length);
  byId("changes").hidden = rows.length === 0 && changes.targets.length === 0;
  if (rows.length === 0) return;

  const table = new Table(byId("change-table"), {
    label: "Changed kernels",
    rows,
    columns: changeColumns(rows),
    sortKey: "sort-changes",
    sortedBy: "rank",
    pageSize: CHANGES_ON_A_PAGE,
    onPress: showChange,
  });
  watch(["change"], () => {
    const current = CHANGE_KINDS.find(({ id }) => id === chosen("change")) ?? CHANGE_KINDS[0];
    const buttons = CHANGE_KINDS.map((kind) => kindButton(kind, rows, kind === current));
    refill(byId("change-kinds"), buttons);
    table.filter(current.keeps);
  });
}
