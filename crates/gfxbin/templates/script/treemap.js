// The treemap, the trail that leads back out of it, and the bar of what is not kernel code.

// A tile's text, in pixels. They agree with `charts.css`.
const CHARACTER_WIDTH = 7.4;
const LINE_HEIGHT = 15;
const TILE_PADDING = 14;
const SIZE_LINE_HEIGHT = 24;
// Tiles are seldom of the ideal shape, so each needs this much more than the least area.
const SLACK = 1.3;

// The open tiles, outermost first, each with its `label`, the `tiles` in it and its `images`.
let trail = [];

// A level with only one tile is passed over.
function opened(tile, label) {
  let images = tile.images;
  let tiles = [tile];
  while (tiles.length === 1 && tiles[0].open) {
    images = tiles[0].images ?? images;
    tiles = tiles[0].open().filter((inner) => inner.bytes > 0);
  }
  return { label, tiles, images: images ?? trail.at(-1).images };
}

function enter(tile, label, index) {
  if (!tile.open) return showKernel(tile.kernel);
  trail.at(-1).leftAt = index;
  trail.push(opened(tile, label));
  drawTiles();
  focusTile(0);
}

function leave(depth) {
  trail = trail.slice(0, depth);
  drawTiles();
  focusTile(trail.at(-1).leftAt);
}

function focusTile(index) {
  (byId("treemap").children[index] ?? byId("trail").firstChild).focus();
}

const linesIn = (box) => Math.max(Math.floor((box.height - SIZE_LINE_HEIGHT) / LINE_HEIGHT), 1);
const roomIn = (box) => linesIn(box) * Math.floor((box.width - TILE_PADDING) / CHARACTER_WIDTH);

function tileButton(tile, label, box, index) {
  const count = tile.count && !tile.isRest ? plural(tile.count, tile.level.noun) : null;
  const spilling = tile.spilling > 0 && `${share(tile.spilling, tile.bytes)} spills VGPRs`;
  const description = [size(tile.bytes), count, spilling].filter(Boolean).join(", ");
  const node = button(
    {
      className: tile.isRest ? "rest" : "",
      title: `${label}\n${description}`,
      ariaLabel: `${label}: ${description}`,
      onclick: () => enter(tile, label, index),
    },
    span("label", ...breakable(label)),
    span("bytes", size(tile.bytes), count && element("small", {}, ` ${count}`)),
    element("i", { className: "bad", style: `width: ${percent(tile.spilling / tile.bytes)}` }),
  );
  for (const [side, pixels] of Object.entries(box)) node.style[side] = `${pixels}px`;
  node.style.setProperty("--lines", linesIn(box));
  return node;
}

function drawTiles() {
  const map = byId("treemap");
  const { clientWidth: width, clientHeight: height } = map;
  const capacity = (width * height) / (LEAST_WIDTH * LEAST_HEIGHT * SLACK);
  const tiles = legible(trail.at(-1).tiles, Math.max(capacity, 1 / LARGEST_GROUP));
  const boxes = layOut(tiles.map((tile) => tile.bytes), width, height);
  const level = tiles[0]?.level;
  const shortened = tellApart(tiles.map((tile) => tile.text), (index) => roomIn(boxes[index]), level?.briefOf);
  const labels = tiles.map((tile, index) => (tile.isRest ? tile.text : shortened[index]));
  refill(map, tiles.map((tile, index) => tileButton(tile, labels[index], boxes[index], index)));

  const caption = level ? `${level.caption}, ${size(bytesOf(tiles))}` : "There is no kernel code here.";
  const spills = tiles.some((tile) => tile.spilling > 0);
  byId("treemap-caption").replaceChildren(span("lead", caption), spills ? swatch("bad", "share that spills VGPRs") : "");
  drawTrail();
  drawParts(trail.at(-1).images);
}

function drawTrail() {
  const step = ({ label }, index) => {
    const isLast = index === trail.length - 1;
    return button({ ariaCurrent: isLast ? "location" : null, onclick: () => leave(index + 1) }, label);
  };
  byId("trail").replaceChildren(...trail.map(step));
}

// The largest parts of some images, with the labels of `gfxbin size --by template`.
function partsOf(someImages) {
  const isOwn = new Set(someImages);
  const own = range(parts.image.length).filter((part) => isOwn.has(parts.image[part]));
  const rows = groupsOf(own, (part) => parts.label[part]).map((alike) => ({
    label: parts.labels[parts.label[alike[0]]].slice(1, -1),
    bytes: sum(alike, (part) => parts.size[part]),
  }));
  return largestFirst(rows);
}

function drawParts(someImages) {
  const NAMED_PARTS = 3;
  const total = sum(someImages, (image) => images.size[image]);
  const others = partsOf(someImages);
  const rows = [
    { label: "kernel code", tone: "code", bytes: total - bytesOf(others) },
    ...others.slice(0, NAMED_PARTS).map((part, index) => ({ ...part, tone: `part-${index}` })),
    { label: "the rest", tone: `part-${NAMED_PARTS}`, bytes: bytesOf(others.slice(NAMED_PARTS)) },
  ].filter((row) => row.bytes > 0);
  const segment = ({ tone, bytes }) => element("i", { className: tone, style: `flex: ${bytes / total}` });
  const key = ({ tone, label, bytes }) => swatch(tone, `${label} `, element("b", {}, size(bytes)));
  byId("parts").replaceChildren(...rows.map(segment));
  byId("parts-legend").replaceChildren(...rows.map(key));
}

function onTreemapKey(event) {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[event.key];
  const tiles = [...byId("treemap").children];
  if (event.key === "Escape" && trail.length > 1) {
    leave(trail.length - 1);
  } else if (step && !event.altKey && tiles.includes(event.target)) {
    tiles[tiles.indexOf(event.target) + step]?.focus();
    event.preventDefault();
  }
}

function drawTreemap() {
  watch(["gpu"], () => {
    const gpu = chosen("gpu");
    const own = allImages.filter((image) => !gpu || targets[images.target[image]].name === gpu);
    trail = [opened({ images: own, open: () => fileTiles(own) }, gpu || "All GPUs")];
    drawTiles();
  });
  byId("treemap").parentNode.addEventListener("keydown", onTreemapKey);
  new ResizeObserver(drawTiles).observe(byId("treemap"));
}
