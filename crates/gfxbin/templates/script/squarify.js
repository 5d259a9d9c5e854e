// Where the treemap's tiles go.

// What a name and a size need, in pixels.
const LEAST_WIDTH = 92;
const LEAST_HEIGHT = 56;
const MOST_ATTEMPTS = 60;
const GROWTH = 1.15;

// A box for each of `sizes`, which come largest first. A box that would be too small for its label
// is given more than its share.
function layOut(sizes, width, height) {
  const least = (sum(sizes, Number) * LEAST_WIDTH * LEAST_HEIGHT) / (width * height);
  let weights = sizes.map((bytes) => Math.max(bytes, least));
  for (let attempt = 1; ; attempt++) {
    const boxes = squarify(weights, width, height);
    const isCramped = boxes.map((box) => box.width < LEAST_WIDTH || box.height < LEAST_HEIGHT);
    if (!isCramped.includes(true) || attempt === MOST_ATTEMPTS) return boxes;
    weights = weights.map((weight, index) => (isCramped[index] ? weight * GROWTH : weight));
  }
}

// Lays boxes in strips, each as long as keeps its boxes nearest to the shape of a label.
function squarify(weights, width, height) {
  const scale = (width * height) / sum(weights, Number);
  const areas = weights.map((weight) => weight * scale);
  const boxes = [];
  let free = { left: 0, top: 0, width, height };
  while (boxes.length < areas.length) {
    const rest = areas.slice(boxes.length);
    let best = strip(rest.slice(0, 1), free);
    for (let count = 2; count <= rest.length; count++) {
      const longer = strip(rest.slice(0, count), free);
      if (most(longer.boxes, oddness) > most(best.boxes, oddness)) break;
      best = longer;
    }
    boxes.push(...best.boxes);
    free = best.free;
  }
  return boxes;
}

const wideness = (box) => box.width / LEAST_WIDTH / (box.height / LEAST_HEIGHT);
const oddness = (box) => Math.max(wideness(box), 1 / wideness(box));
const transposed = ({ left, top, width, height }) => ({
  left: top,
  top: left,
  width: height,
  height: width,
});

// Boxes with these areas along the left or the top of `free`, and what they leave of it.
function strip(areas, free) {
  if (wideness(free) >= 1) return column(areas, free);
  const turned = column(areas, transposed(free));
  return { boxes: turned.boxes.map(transposed), free: transposed(turned.free) };
}

function column(areas, free) {
  const width = sum(areas, Number) / free.height;
  const boxes = [];
  let top = free.top;
  for (const area of areas) {
    boxes.push({ left: free.left, top, width, height: area / width });
    top += area / width;
  }
  return { boxes, free: { ...free, left: free.left + width, width: free.width - width } };
}
