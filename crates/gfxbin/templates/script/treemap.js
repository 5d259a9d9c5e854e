// The treemap, and the trail that leads back out of it.

// A tile's text, in pixels. They agree with `treemap.css`.
const CHARACTER_WIDTH = 7.4;
const LINE_HEIGHT = 15;
const TILE_PADDING = 14;
const SIZE_LINE_HEIGHT = 24;
// Breaking lines only between words fills about this share of them.
const WRAPPED_SHARE = 0.65;
const LONGEST_LABEL = 80;
// Tiles are seldom of the ideal shape, so each needs this much more than the least area.
const SLACK = 1.3;

// The open tiles, outermost first, each with its `label`, the `tiles` in it and any `images`.
let trail = [];

// A level with only one tile is passed over.
function opened(tile, label) {
  let images = tile.images;
  let tiles = [tile];
  while (tiles.length === 1 && tiles[0].open) {
    images = tiles[0].images ?? images;
    tiles = tiles[0].open().filter((inner) => inner.bytes > 0);
  }
  return { label, tiles, images };
}

function enter(tile, label, index) {
  if (!tile.open) return showKernel(tile.kernel);
  trail.at(-1).leftAt = index;
  trail.push(opened(tile, label));
  drawLevel();
  focusTile(0);
}

function leave(depth) {
  trail = trail.slice(0, depth);
  drawLevel();
  focusTile(trail.at(-1).leftAt);
}

function focusTile(index) {
  (byId("treemap").children[index] ?? byId("trail").firstChild).focus();
}

const linesIn = (box) => Math.max(Math.floor((box.height - SIZE_LINE_HEIGHT) / LINE_HEIGHT), 1);
const roomIn = (box) => linesIn(box) * Math.floor((box.width - TILE_PADDING) / CHARACTER_WIDTH);

function tileButton(tile, { short, long }, box, index) {
  const count = tile.count && !tile.isRest ? plural(tile.count, tile.level.noun) : null;
  const spilling = tile.spilling > 0 && `${share(tile.spilling, tile.bytes)} spills VGPRs`;
  const description = [size(tile.bytes), count, spilling].filter(Boolean).join(", ");
  const isTight = !tile.isRest && short.length > roomIn(box) * WRAPPED_SHARE;
  const node = button(
    {
      className: tile.isRest ? "rest" : "",
      title: `${long}\n${description}`,
      ariaLabel: `${long}: ${description}`,
      onclick: () => enter(tile, short, index),
    },
    span(isTight ? "label tight" : "label", ...breakable(short)),
    span("bytes", size(tile.bytes), count && element("small", {}, ` ${count}`)),
    element("i", { className: "bad", style: `width: ${percent(tile.spilling / tile.bytes)}` }),
  );
  for (const [side, pixels] of Object.entries(box)) node.style[side] = `${pixels}px`;
  node.style.setProperty("--lines", linesIn(box));
  return node;
}

// For each tile, the `short` label that it has room for, and the `long` one of its tooltip.
function labelsOf(tiles, boxes) {
  const named = tiles.filter((tile) => !tile.isRest);
  const texts = named.map((tile) => tile.text);
  const contrasts = contrast(texts, named[0]?.level.briefOf);
  return tiles.map((tile, index) => {
    const room = Math.min(roomIn(boxes[index]), LONGEST_LABEL);
    if (tile.isRest) {
      const fits = tile.text.length <= room * WRAPPED_SHARE;
      return { short: fits ? tile.text : plural(tile.count, tile.level.noun), long: tile.text };
    }
    const name = contrasts[named.indexOf(tile)];
    return { short: squeeze(name, room), long: abridge(name, 2 * LONGEST_LABEL) };
  });
}

function drawTiles() {
  const map = byId("treemap");
  const { clientWidth: width, clientHeight: height } = map;
  const capacity = (width * height) / (LEAST_WIDTH * LEAST_HEIGHT * SLACK);
  const tiles = legible(trail.at(-1).tiles, Math.max(capacity, 1 / LARGEST_GROUP));
  const sizes = tiles.map((tile) => tile.bytes);
  const boxes = layOut(sizes, width, height);
  const labels = labelsOf(tiles, boxes);
  const buttons = tiles.map((tile, index) => tileButton(tile, labels[index], boxes[index], index));
  refill(map, buttons);
}

function drawCaption({ tiles }) {
  const caption = byId("treemap-caption");
  if (tiles.length === 0) return caption.replaceChildren("There is no kernel code here.");
  caption.replaceChildren(span("lead", `${tiles[0].level.caption}, ${size(bytesOf(tiles))}`));
  if (tiles.some((tile) => tile.spilling)) caption.append(swatch("bad", "share that spills VGPRs"));
}

function trailButton({ label }, index) {
  const ariaCurrent = index === trail.length - 1 ? "location" : null;
  return button({ ariaCurrent, onclick: () => leave(index + 1) }, label);
}

// The tiles come last, since they get the room that the rest leaves.
function drawLevel() {
  byId("trail").replaceChildren(...trail.map(trailButton));
  drawCaption(trail.at(-1));
  drawParts(trail.findLast((step) => step.images));
  drawTiles();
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
    drawLevel();
  });
  byId("treemap").parentNode.addEventListener("keydown", onTreemapKey);
  new ResizeObserver(drawTiles).observe(byId("treemap"));
}
