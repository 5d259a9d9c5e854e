// Numbers as people read them.

const UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];
const numberFormat = new Intl.NumberFormat("en");
const listFormat = new Intl.ListFormat("en-GB");

const number = (value) => (value == null ? "–" : numberFormat.format(value));
const hex = (address) => `0x${address.toString(16)}`;
const list = (texts) => listFormat.format(texts);
const spaced = (...texts) => texts.filter(Boolean).join(" ");

const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

function size(bytes) {
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), UNITS.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${UNITS[power]}`;
}

function share(part, whole) {
  const rounded = Math.round((100 * part) / whole);
  return rounded < 1 ? "<1%" : `${rounded}%`;
}
