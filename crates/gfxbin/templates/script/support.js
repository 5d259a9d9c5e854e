// The support matrix: a row for each library and a column for each GPU, as `gfxbin runs-on` has it.

// Beyond this, libraries with the same answers share a row, unless they are few.
const MOST_LIBRARY_ROWS = 12;
const FEW_LIBRARIES = 3;
// Of a longer one, only the last two parts are shown.
const LONGEST_PATH = 48;
const MOST_LISTED_LIBRARIES = 200;
// Beyond this, the headings stand upright and the cells have only their marks.
const MOST_WIDE_COLUMNS = 12;

const ANSWERS = {
  yes: { mark: "✓", word: "yes", tone: "good" },
  partly: { mark: "◐", word: "partly", tone: "warn" },
  unknown: { mark: "?", word: "cannot tell", tone: "warn" },
  no: { mark: "✕", word: "no", tone: "bad" },
  compiles: { mark: "↻", word: "compiles", tone: "quiet" },
};

// A cache is not required, since its library compiles what is missing.
const answersOf = ({ verdicts, required }) =>
  verdicts.map((verdict) => ANSWERS[verdict === "yes" || required ? verdict : "compiles"]);

const wordsOfAnswers = (answers) => answers.map((answer) => answer.word).join();

function libraryRow(libraries) {
  const folder = folderOf(sharedStart(libraries.map((library) => library.name)));
  const many = plural(libraries.length, "library", "libraries");
  const group = rootFolder.startsWith(folder) ? many : `${many} in ${withoutRoot(folder)}`;
  const label = libraries.length === 1 ? briefLibrary(libraries[0]) : group;
  return { label, libraries, answers: answersOf(libraries[0]) };
}

function briefLibrary({ name }) {
  // A store's folder can be the root itself, or lie above it.
  if (rootFolder.startsWith(name)) return briefPath(name);
  const path = withoutRoot(name);
  return path.length > LONGEST_PATH ? `…/${path.split(/[/!]/).slice(-2).join("/")}` : path;
}

function matrixRows() {
  const { libraries, gpus } = support;
  const whole = {
    label: "Everything",
    libraries,
    answers: gpus.map((gpu) => ANSWERS[gpu.verdict]),
  };
  const kinds = groupsOf(libraries, (library) => wordsOfAnswers(answersOf(library)));
  const agrees = (library) => wordsOfAnswers(answersOf(library)) === wordsOfAnswers(whole.answers);
  if (libraries.every(agrees)) return kinds.map(libraryRow);

  const staysApart = (alike) =>
    alike.length <= FEW_LIBRARIES || libraries.length <= MOST_LIBRARY_ROWS;
  const folded = kinds.flatMap((alike) => (staysApart(alike) ? eachAlone(alike) : [alike]));
  return [whole, ...folded.map(libraryRow)];
}

function verdictCell({ mark, word, tone }, gpu) {
  const answer = span("answer", element("b", { ariaHidden: true }, mark), span("word", word));
  return tableCell({ title: support.gpus[gpu].name, kind: "verdict" }, answer, tone);
}

function matrixLine(row) {
  const name = headerCell("row", "name", button({}, ...breakable(row.label)));
  return pressableRow([name, ...row.answers.map(verdictCell)], () => showReasons(row));
}

// Why the first of `libraries` that lacks a GPU does.
function reasonOf(libraries, gpu) {
  const lacking = libraries.filter((library) => library.reasons[gpu] != null);
  if (lacking.length === 0) return "";
  const reason = support.reasons[lacking[0].reasons[gpu]];
  if (libraries.length === 1) return reason;
  const others = lacking.length > 1 ? `, the first of ${number(lacking.length)}` : "";
  return `In ${briefLibrary(lacking[0])}${others}: ${reason}`;
}

function libraryList(libraries) {
  const lines = libraries.slice(0, MOST_LISTED_LIBRARIES).map((library) => library.name);
  const others = libraries.length - lines.length;
  if (others > 0) lines.push(`and ${number(others)} more`);
  return element("ul", { className: "paths" }, ...lines.map((line) => element("li", {}, line)));
}

function showReasons({ label, libraries, answers }) {
  const facts = {};
  for (const [gpu, { tone, word }] of answers.entries()) {
    facts[support.gpus[gpu].name] = span("", span(tone, word), " ", reasonOf(libraries, gpu));
  }
  openDialog(label, factList(facts), libraryList(libraries));
}

function gpuHeading({ name, card }) {
  return headerCell("col", "verdict", span("", name), element("small", {}, card));
}

function drawSupport() {
  if (!support?.libraries.length) return;
  const headings = [headerCell("col", "", "Library"), ...support.gpus.map(gpuHeading)];
  const table = tableOf("GPU support", headings, matrixRows().map(matrixLine));
  table.className = support.gpus.length > MOST_WIDE_COLUMNS ? "dense" : "wide";
  byId("matrix").append(table);

  byId("needed").textContent = `Needed, and not in the input: ${list(support.needed)}.`;
  byId("needed").hidden = support.needed.length === 0;
  byId("support").hidden = false;
}
