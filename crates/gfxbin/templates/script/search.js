// Finding names by the rule of `gfxbin kernels -k`, so that both give the same kernels.

const LITERAL_SUFFIXES = {
  "unsigned int": "u",
  long: "l",
  "unsigned long": "ul",
  "long long": "ll",
  "unsigned long long": "ull",
};

// GNU writes `> >` and `(long)1` where the names here have `>>` and `1l`.
function respell(text) {
  const literal = (cast, type, digits) =>
    Object.hasOwn(LITERAL_SUFFIXES, type) ? digits + LITERAL_SUFFIXES[type] : cast;
  return text.replace(/> (?=>)/g, ">").replace(/\(([a-z ]+)\)([\d-]+)/g, literal);
}

function nameMatcher(text) {
  const spelling = respell(text);
  const contains = ({ mangled, demangled, variant }) =>
    mangled.includes(text) || demangled.includes(spelling) || variant?.includes(text);
  if (!isGlob(text)) return contains;
  const matchesGlob = globMatcher(spelling);
  return (name) => contains(name) || globSpellings(name).some(matchesGlob);
}

// The last search, since other filters change more often than its text.
let lastSearch = {};

// Whether each of `names` matches.
function searchNames(text) {
  if (lastSearch.text !== text) lastSearch = { text, found: names.map(nameMatcher(text)) };
  return lastSearch.found;
}

// `text` in the letter case that some name has it in, if no name matches it as it is.
function otherCase(text) {
  if (searchNames(text).some(Boolean)) return undefined;
  const pattern = new RegExp(escapeRegExp(text), "i");
  const name = names.find(({ demangled }) => pattern.test(demangled));
  return name?.demangled.match(pattern)[0];
}
