// Shortening names, which can have thousands of characters, to what tells them apart.

// Each word ends with its separator.
const WORD = /[^,<(_/!]*(?:, ?|[<(_/!])|.+/gs;
// A name without arguments is not cut unless it is longer than this.
const LONGEST_HEAD = 40;

const wordsOf = (text) => text.match(WORD) ?? [];

// Every kernel returns void, but only templates say so.
function displayName({ mangled, demangled, variant }) {
  if (variant?.startsWith(mangled)) return variant;
  const name = demangled.replace(/^void /, "");
  return variant ? `${withoutParameters(name)}<${variant}>` : name;
}

function withoutParameters(name) {
  let depth = 0;
  for (let index = name.length - 1; index > 0; index--) {
    if (name[index] === ")") depth++;
    if (name[index] === "(") depth--;
    if (depth === 0) return name[index] === "(" ? name.slice(0, index) : name;
  }
  return name;
}

const briefName = (name) => withoutParameters(name).replace(/\(anonymous namespace\)::|\b\w+::/g, "");

// The last part of a path, or of a folder with its separator.
const briefPath = (path) => path.slice(folderOf(path.replace(/[/!]…?$/, "")).length);

// A label for each of `texts`. It is longer than `roomOf(index)` only where it must be to differ.
function tellApart(texts, roomOf, briefOf = briefName) {
  const briefs = texts.map(briefOf);
  const isAmbiguous = (index) =>
    texts.some((other, at) => briefs[at] === briefs[index] && other !== texts[index]);
  const spellings = texts.map((text, index) => wordsOf(isAmbiguous(index) ? text : briefs[index]));
  return spellings.map((words, index) => {
    const partings = spellings.map((other) => sharedLength(words, other));
    const forks = partings.filter((at) => at < words.length).sort((a, b) => a - b);
    return abridge(words, forks, roomOf(index));
  });
}

// Keeps the function's own name and the words at `forks`, then what follows the first fork.
function abridge(words, forks, room) {
  const whole = words.join("");
  if (whole.length <= room) return whole;

  const kept = new Set([...range(headLength(words)), ...forks]);
  let left = room - sum([...kept], (at) => words[at].length + 1);
  for (let at = Math.max((forks[0] ?? 0) - 1, 0); at < words.length; at++) {
    if (kept.has(at)) continue;
    left -= words[at].length;
    if (left < 0) break;
    kept.add(at);
  }
  if (kept.size === 0) return `${whole.slice(0, room)}…`;
  const gap = (at) => (at === 0 || kept.has(at - 1) ? "…" : "");
  return words.map((word, at) => (kept.has(at) ? word : gap(at))).join("");
}

// How many words there are up to the template arguments.
function headLength(words) {
  const count = words.findIndex((word) => word.endsWith("<")) + 1 || words.length;
  return words.slice(0, count).join("").length <= LONGEST_HEAD ? count : 0;
}

// `label` with a chance to break the line after each word.
const breakable = (label) => wordsOf(label).flatMap((word) => [word, element("wbr", {})]);

// A table's column of kernel names.
function nameColumn(nameOfRow, room) {
  let ranks;
  return {
    id: "name",
    title: "Kernel",
    kind: "name",
    order: 1,
    key: (row) => (ranks ??= rankNames()).get(nameOfRow(row)),
    cells(rows) {
      const labels = tellApart(rows.map(nameOfRow).map(displayName), () => room);
      return labels.map((label) => span("", ...breakable(label)));
    },
  };
}

const collator = new Intl.Collator("en", { numeric: true });

function rankNames() {
  const texts = names.map(displayName);
  const order = range(names.length).sort((a, b) => collator.compare(texts[a], texts[b]));
  return new Map(order.map((name, rank) => [names[name], rank]));
}
