// Globs for kernels' names, by the rule of `src/image/names/wildcards.rs`.

// After one of these words, a `*` makes a pointer.
const POINTER =
  /\b(const|volatile|restrict|void|bool|char|short|int|long|unsigned|half|__half|_Float16|float|double)[* ]+/g;
// A set in brackets, or any one character.
const GLOB_TOKEN = /\[!.[^\]]*\]|\[[^!][^\]]*\]|./gs;

const escapeRegExp = (text) => text.replace(/[^\w\s]/g, "\\$&");
const isGlob = (text) => /[?[]/.test(text) || text.replace(POINTER, "").includes("*");

function tokenPattern(token) {
  if (token === "?") return ".";
  if (token.length === 1) return escapeRegExp(token);
  const isNegated = token[1] === "!";
  const members = token.slice(isNegated ? 2 : 1, -1).match(/.-.|./gs);
  const ranges = members.filter((member) => member[0] <= member.at(-1));
  const spell = (member) => `${escapeRegExp(member[0])}-${escapeRegExp(member.at(-1))}`;
  return `[${isNegated ? "^" : ""}${ranges.map(spell).join("")}]`;
}

// A test of a whole text. The runs between the stars are found one by one, since a single
// expression with several stars takes minutes on long names.
function globMatcher(glob) {
  const runs = ["^"];
  for (const token of glob.match(GLOB_TOKEN)) {
    if (token === "*") runs.push("");
    else runs[runs.length - 1] += tokenPattern(token);
  }
  runs[runs.length - 1] += "$";
  const patterns = runs.map((run, index) => new RegExp(run, index === 0 ? "ys" : "gs"));
  return (text) => {
    let position = 0;
    return patterns.every((pattern) => {
      pattern.lastIndex = position;
      const isFound = pattern.test(text);
      position = pattern.lastIndex;
      return isFound;
    });
  };
}

// A name with and without its namespaces, its template arguments and its parameters.
function globSpellings({ mangled, demangled, template, variant }) {
  const spellings = variant ? [mangled, variant] : [mangled];
  if (mangled === demangled) return spellings;
  const signature = demangled.replace(/^void /, "");
  const namespaces = template.match(/^.*::/s)?.[0] ?? "";
  const qualified = [template, withoutParameters(signature), signature];
  const bare = qualified
    .filter((it) => it.startsWith(namespaces))
    .map((it) => it.slice(namespaces.length));
  return [...spellings, ...qualified, ...bare];
}
