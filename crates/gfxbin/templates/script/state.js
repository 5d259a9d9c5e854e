// What the reader has chosen. It is kept in the address, so that Back, a reload and a link all
// give the same view. Controls only call `choose`, and are drawn from `chosen`.

let choices = readAddress();
const watchers = [];

function readAddress() {
  return new URLSearchParams(location.hash.slice(1));
}

// It is empty if nothing is chosen.
const chosen = (key) => choices.get(key) ?? "";

// Calls `draw` now, and whenever one of `keys` has changed.
function watch(keys, draw) {
  watchers.push({ keys, draw });
  draw();
}

function choose(values) {
  const next = new URLSearchParams(choices);
  for (const [key, value] of Object.entries(values)) {
    if (value === "") next.delete(key);
    else next.set(key, value);
  }
  adopt(next);
  history.replaceState(null, "", Object.assign(new URL(location), { hash: next }));
}

const toggle = (key, value) => choose({ [key]: chosen(key) === String(value) ? "" : value });

function adopt(next) {
  const before = choices;
  choices = next;
  for (const { keys, draw } of watchers) {
    if (keys.some((key) => before.get(key) !== next.get(key))) draw();
  }
}

addEventListener("hashchange", () => adopt(readAddress()));
