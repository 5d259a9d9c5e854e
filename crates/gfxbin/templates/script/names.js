// Shortening names, which can have thousands of characters, to what tells them apart.

// A word ends with its separator, or at a length that a label has room for. In a name with template
// arguments, underscores do not separate.
const WORD = /[^,<(_/!]{0,40}(?:, ?|[<(_/!])|.{1,40}/gs;
const ARGUMENT = /[^,<(]{0,80}(?:, ?|[<(])|.{1,80}/gs;

// Less of a word says nothing.
const SHORTEST_CUT = 5;

const wordsOf = (text) => text.match(text.includes("<") ? ARGUMENT : WORD) ?? [];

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

const briefName = (name) =>
  withoutParameters(name).replace(/\(anonymous namespace\)::|\b\w+::/g, "");

// The last part of a path, or of a folder with its separator.
const briefPath = (path) => path.slice(folderOf(path.replace(/[/!]…?$/, "")).length);

// Each of `texts` as its `words`, and the `forks`: where it first differs from each of the others.
function contrast(texts, briefOf = briefName) {
  const briefs = texts.map(briefOf);
  const isAmbiguous = (index) =>
    texts.some((other, at) => briefs[at] === briefs[index] && other !== texts[index]);
  const spellings = texts.map((text, index) => wordsOf(isAmbiguous(index) ? text : briefs[index]));
  return spellings.map((words) => {
    const partings = distinct(spellings.map((other) => sharedLength(words, other)));
    return { words, forks: partings.filter((at) => at < words.length).sort((a, b) => a - b) };
  });
}

// A label for each of `texts`. It is longer than `room` only where it must be to differ.
const tellApart = (texts, room, briefOf) =>
  contrast(texts, briefOf).map((name) => abridge(name, room));

// Keeps the words at `forks`. Any room goes to the title, and then to what follows the first fork.
function abridge({ words, forks }, room) {
  const whole = words.join("");
  if (whole.length <= room) return whole;

  const lengthOf = (some) => sum(distinct(some), (at) => words[at].length + 1);
  const essentials = [titleOf(words), [0]].map((title) => [...title, ...forks]);
  const kept = new Set(essentials.find((some) => lengthOf(some) < room) ?? forks);
  let left = room - lengthOf(kept) - 1;
  for (let at = Math.max((forks[0] ?? 0) - 1, 0); at < words.length; at++) {
    if (kept.has(at)) continue;
    left -= words[at].length;
    if (left < 0) break;
    kept.add(at);
  }
  if (kept.size === 0) return `${whole.slice(0, room - 1)}…`;
  const gap = (at) => (at === 0 || kept.has(at - 1) ? "…" : "");
  return words.map((word, at) => (kept.has(at) ? word : gap(at))).join("");
}

// Like `abridge`, but never longer than `room`. The last forks tell the nearest names apart, so the
// earlier ones give way.
function squeeze(name, room) {
  const label = abridge(name, room);
  if (label.length <= room) return label;
  let tail = "";
  for (const at of name.forks.toReversed()) {
    const left = room - tail.length - 2;
    if (left < SHORTEST_CUT) break;
    tail = `${name.words[at].replace(/, $/, "").slice(0, left)}…${tail}`;
  }
  return `…${tail}`;
}

// The positions of the words before the template arguments, or of the last part of a path.
function titleOf(words) {
  const start = words.slice(0, -1).findLastIndex((word) => /[/!]$/.test(word)) + 1;
  const end = words.findIndex((word) => word.endsWith("<")) + 1 || words.length;
  return range(end).slice(start);
}

// `label` with a chance to break the line after each word.
const breakable = (label) =>
  (label.match(WORD) ?? []).flatMap((word) => [word, element("wbr", {})]);
