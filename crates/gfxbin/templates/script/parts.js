// What the bytes of some images are, by the labels of `gfxbin size --by template`.

const NAMED_PARTS = 3;

// All but the kernels' code, the largest first.
function partsOf(someImages) {
  const isOwn = new Set(someImages);
  const own = range(parts.image.length).filter((part) => isOwn.has(parts.image[part]));
  const rows = groupsOf(own, (part) => parts.label[part]).map((alike) => ({
    label: parts.labels[parts.label[alike[0]]].replace(/^\[|\]$/g, ""),
    bytes: sum(alike, (part) => parts.size[part]),
  }));
  return largestFirst(rows);
}

// `step` is the innermost level of the treemap that stands for whole files.
function drawParts(step) {
  const total = sum(step.images, (image) => images.size[image]);
  const others = partsOf(step.images);
  const rows = [
    { label: "kernel code", tone: "code", bytes: total - bytesOf(others) },
    ...others.slice(0, NAMED_PARTS).map((part, index) => ({ ...part, tone: `part-${index}` })),
    { label: "the rest", tone: `part-${NAMED_PARTS}`, bytes: bytesOf(others.slice(NAMED_PARTS)) },
  ].filter((row) => row.bytes > 0);
  const segment = ({ tone, bytes }) =>
    element("i", { className: tone, style: `flex: ${bytes / total}` });
  const line = ({ tone, label, bytes }) =>
    element(
      "li",
      {},
      swatch(tone, label),
      span("", size(bytes)),
      span("quiet", share(bytes, total)),
    );
  byId("parts-title").replaceChildren(span("label", step.label), `: ${size(total)}`);
  byId("parts").replaceChildren(...rows.map(segment));
  byId("parts-legend").replaceChildren(...rows.map(line));
}
