// Small tools for arrays. None spreads its input, which can have a million items.

const range = (length) => Array.from({ length }, (_, index) => index);
const sum = (items, valueOf) => items.reduce((total, item) => total + (valueOf(item) ?? 0), 0);
const most = (items, valueOf) => items.reduce((best, item) => Math.max(best, valueOf(item)), 0);
const distinct = (items) => [...new Set(items)];

// The groups, in the order of their first items.
const groupsOf = (items, keyOf) => [...Map.groupBy(items, keyOf).values()];
const eachAlone = (items) => items.map((item) => [item]);

// The length of what two texts or two arrays both start with.
function sharedLength(a, b) {
  let length = 0;
  while (length < a.length && a[length] === b[length]) length++;
  return length;
}

// The longest text that all start with.
function sharedStart(texts) {
  const narrow = (start, text) =>
    text.startsWith(start) ? start : start.slice(0, sharedLength(start, text));
  return texts.reduce(narrow, texts[0] ?? "");
}
