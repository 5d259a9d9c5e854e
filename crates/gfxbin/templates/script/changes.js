// What changed since the baseline. The data has the worst first.

const CHANGES_ON_A_PAGE = 15;
const CHANGE_NAME_ROOM = 72;
const MOST_NAMED_FILES = 3;

const REGRESSIONS = {
  spills: "more spills",
  scratch: "more scratch",
  occupancy: "fewer waves",
  lost_gpu: "its GPU has no code now",
  dynamic_stack: "a dynamic stack",
};

const isWorse = (row) => changes.regressions[row].length > 0 && !changes.whole_target[row];

const CHANGE_KINDS = [
  { id: "", label: "All", keeps: () => true },
  { id: "worse", label: "Worse", keeps: isWorse },
  { id: "changed", label: "Changed", keeps: (row) => changes.change[row] === "changed" },
  { id: "added", label: "Added", keeps: (row) => changes.change[row] === "added" },
  { id: "removed", label: "Removed", keeps: (row) => changes.change[row] === "removed" },
];

// A side that lacks the kernel counts as 0.
const growthOf = (row, id) => (changes.new[id][row] ?? 0) - (changes.old[id][row] ?? 0);

function verdictOf(row) {
  const change = changes.change[row];
  if (changes.whole_target[row]) {
    const isLost = changes.regressions[row].length > 0;
    return { word: isLost ? "GPU lost" : `GPU ${change}`, tone: isLost ? "bad" : "quiet" };
  }
  if (isWorse(row)) return { word: "worse", tone: "bad" };
  if (change === "added") {
    const spills = FIGURES.find(({ id, tone }) => tone && changes.new[id][row] > 0);
    return spills ? { word: "new, spills", tone: spills.tone } : { word: "new", tone: "code" };
  }
  const harms = FIGURES.map(({ id, worse = 0 }) => worse * growthOf(row, id));
  const isBetter = change === "changed" && harms.some((harm) => harm < 0) && harms.every((harm) => harm <= 0);
  return isBetter ? { word: "better", tone: "good" } : { word: change, tone: "quiet" };
}

function toneOfChange(row, { id, worse = 0, tone = "bad" }) {
  const change = changes.change[row];
  if (change === "removed" || growthOf(row, id) === 0) return "quiet";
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

function changeColumns(rows) {
  const verdict = (row) => {
    const { word, tone } = verdictOf(row);
    return span(`badge ${tone}`, word);
  };
  const figureColumns = FIGURES.filter(({ id }) => rows.some((row) => growthOf(row, id))).map((figure) => ({
    id: figure.id,
    title: figure.title,
    about: "Sorts by the change",
    kind: "number",
    order: -(figure.worse ?? 1),
    key: (row) => growthOf(row, figure.id),
    cell: (row) => changeCell(row, figure.id),
    tone: (row) => toneOfChange(row, figure),
  }));
  return [
    { id: "rank", title: "Change", about: "The worst first", kind: "kind", order: 1, key: Number, cell: verdict },
    nameColumn((row) => names[changes.name[row]], CHANGE_NAME_ROOM),
    gpuColumn((row) => targets[changes.target[row]]),
    ...figureColumns,
  ];
}

function showChange(row) {
  const name = names[changes.name[row]];
  const target = targets[changes.target[row]];
  const file = changes.file[row];
  const isKnown = ({ id }) => (changes.old[id][row] ?? changes.new[id][row]) != null;
  const columns = [
    { title: "Figure", kind: "term", cell: (figure) => figure.title },
    { title: "Before", kind: "number", cell: ({ id }) => number(changes.old[id][row]) },
    { title: "Now", kind: "number", cell: ({ id }) => number(changes.new[id][row]), tone: (it) => toneOfChange(row, it) },
  ];
  const facts = factList({
    Change: [verdictOf(row).word, ...changes.regressions[row].map((it) => REGRESSIONS[it] ?? it)].join("; "),
    GPU: target.name,
    "GPU before": targets[changes.old_target[row]]?.name,
    Instructions: { true: "the same", false: "different" }[changes.same_code[row]],
    ...spellingsOf(name),
    "Name before": names[changes.old_name[row]]?.demangled,
    File: files[file],
  });
  const isThis = (kernel) => nameOf(kernel) === name && targetOf(kernel) === target && fileOf(kernel) === file;
  const spot = data.hot_spots.find(({ kernel }) => isThis(kernel));
  const figures = plainTable("Figures", columns, [...FIGURES, ...OTHER_FIGURES].filter(isKnown));
  figures.classList.add("narrow");
  openDialog(kernelTitle(name), figures, spot && explanationOf(spot), facts);
}

function fateOf({ change, is_lost, replaced_by }) {
  if (change === "added") return { word: "Added", tone: "good" };
  if (is_lost) return { word: replaced_by.length ? "Partly lost" : "Lost", tone: "bad" };
  return { word: replaced_by.length ? "Replaced" : "Removed", tone: "quiet" };
}

// One line for all GPUs with the same fate.
function gpuChangeLine(alike) {
  const { word, tone } = fateOf(alike[0]);
  const describe = (same) => {
    const { target, replaced_by: heirs } = same[0];
    const own = same.filter((it) => it.file).map((it) => briefPath(it.file));
    const where = own.length > MOST_NAMED_FILES ? plural(own.length, "file") : list(own);
    return target + (where && ` in ${where}`) + (heirs.length ? ` → ${heirs.join(" + ")}` : "");
  };
  const gpus = groupsOf(alike, (it) => it.target).map(describe).join(", ");
  const count = span("quiet", ` with ${plural(sum(alike, (it) => it.kernels), "kernel")}`);
  return element("li", {}, span(`badge ${tone}`, word), " ", gpus, count);
}

function drawChanges() {
  if (!changes) return;
  byId("gpu-changes").append(...groupsOf(changes.targets, (it) => fateOf(it).word).map(gpuChangeLine));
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
    const choice = (kind) => {
      const properties = { ariaPressed: kind === current, onclick: () => choose({ change: kind.id }) };
      return button(properties, `${kind.label} `, element("b", {}, number(sum(rows, kind.keeps))));
    };
    refill(byId("change-kinds"), CHANGE_KINDS.map(choice));
    table.filter(current.keeps);
  });
}
