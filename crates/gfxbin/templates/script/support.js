// The support matrix: a row for each library and a column for each GPU, as `gfxbin runs-on` has it.

// Beyond this, libraries with the same answers share a row, unless they are few.
const MOST_LIBRARY_ROWS = 12;
const FEW_LIBRARIES = 3;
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
  const folder = withoutRoot(folderOf(sharedStart(libraries.map((library) => library.name))));
  const many = plural(libraries.length, "library", "libraries");
  const group = folder.length && !rootFolder.startsWith(folder) ? `${many} in ${folder}` : many;
  const label = libraries.length === 1 ? briefLibrary(libraries[0]) : group;
  return { label, libraries, answers: answersOf(libraries[0]) };
}

// A store's folder can be the root itself, or lie above it.
const briefLibrary = ({ name }) => (rootFolder.startsWith(name) ? briefPath(name) : withoutRoot(name));

function matrixRows() {
  const { libraries, gpus } = support;
  const whole = { label: "Everything", libraries, answers: gpus.map((gpu) => ANSWERS[gpu.verdict]) };
  const folded = groupsOf(libraries, (library) => wordsOfAnswers(answersOf(library)))
    .flatMap((alike) => (alike.length <= FEW_LIBRARIES ? eachAlone(alike) : [alike]));
  const rows = (libraries.length <= MOST_LIBRARY_ROWS ? eachAlone(libraries) : folded).map(libraryRow);
  const isWhole = rows.length === 1 && wordsOfAnswers(rows[0].answers) === wordsOfAnswers(whole.answers);
  return isWhole ? rows : [whole, ...rows];
}

function matrixLine(row) {
  const cell = ({ mark, word, tone }, index) => {
    const content = span("answer", element("b", { ariaHidden: true }, mark), span("word", word));
    return tableCell({ title: support.gpus[index].name, kind: "verdict" }, content, tone);
  };
  const name = element("th", { scope: "row", className: "name" }, button({}, ...breakable(row.label)));
  return element("tr", { className: "pressable", onclick: () => showReasons(row) }, name, ...row.answers.map(cell));
}

function showReasons({ label, libraries, answers }) {
  const explain = (answer, gpu) => {
    const lacking = libraries.filter((library) => library.reasons[gpu] != null);
    const where = libraries.length > 1 && lacking.length ? `In ${briefLibrary(lacking[0])}` : "";
    const others = lacking.length > 1 ? `, the first of ${number(lacking.length)}` : "";
    const reason = lacking.length ? support.reasons[lacking[0].reasons[gpu]] : "";
    return span("", span(answer.tone, answer.word), " ", where && `${where}${others}: `, reason);
  };
  const facts = answers.map((answer, gpu) => [support.gpus[gpu].name, explain(answer, gpu)]);
  const listed = libraries.slice(0, MOST_LISTED_LIBRARIES).map((library) => library.name);
  if (listed.length < libraries.length) listed.push(`and ${number(libraries.length - listed.length)} more`);
  const paths = element("ul", { className: "paths" }, ...listed.map((name) => element("li", {}, name)));
  openDialog(label, factList(Object.fromEntries(facts)), paths);
}

function drawSupport() {
  if (!support) return;
  const heading = ({ name, card }) =>
    element("th", { scope: "col", className: "verdict" }, span("", name), element("small", {}, card));
  const corner = element("th", { scope: "col" }, "Library");
  const head = element("thead", {}, element("tr", {}, corner, ...support.gpus.map(heading)));
  const body = element("tbody", {}, ...matrixRows().map(matrixLine));
  const className = support.gpus.length > MOST_WIDE_COLUMNS ? "plain dense" : "plain";
  byId("matrix").append(element("table", { className, ariaLabel: "GPU support" }, head, body));

  byId("needed").textContent = `Needed, and not in the input: ${list(support.needed)}.`;
  byId("needed").hidden = support.needed.length === 0;
  byId("support").hidden = false;
}
