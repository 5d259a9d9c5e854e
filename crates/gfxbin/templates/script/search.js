// Finding names by the rule of `gfxbin kernels -k`, so that both give the same kernels.

// GNU writes `> >` where the names here have `>>`.
const respell = (text) => text.replace(/> (?=>)/g, ">");

function nameMatcher(text) {
  const spelling = respell(text);
  return ({ mangled, demangled, variant }) =>
    mangled.includes(text) || demangled.includes(spelling) || variant?.includes(text);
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
  const pattern = new RegExp(text.replace(/[^\w\s]/g, "\\$&"), "i");
  const name = names.find(({ demangled }) => pattern.test(demangled));
  return name?.demangled.match(pattern)[0];
}
