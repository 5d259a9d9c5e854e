// The treemap: files, then GPUs, then templates, then kernels. A level is added up when it is opened.
const MAX_TILES = 120;
const HEADING = 22;
const kernelsOfImage = images.size.map(() => []);
kernels.image.forEach((image, k) => kernelsOfImage[image].push(k));

function groups(items, keyOf, bytesOf) {
  const found = new Map();
  for (const item of items) {
    const key = keyOf(item);
    if (!found.has(key)) found.set(key, { key, items: [], bytes: 0 });
    found.get(key).items.push(item);
    found.get(key).bytes += bytesOf(item) ?? 0;
  }
  return [...found.values()];
}

const imageTiles = (items, column, label, open) =>
  groups(items, (image) => column[image], (image) => images.size[image]).map(
    ({ key, items, bytes }) => ({ label: label(key), bytes, open: () => open(items, bytes) }));
const fileTiles = (items) => imageTiles(items, images.file, (file) => baseName(files[file]), targetTiles);
const targetTiles = (items) => imageTiles(items, images.target, (target) => targets[target].name, templateTiles);

function templateTiles(imageList, imageBytes) {
  const own = imageList.flatMap((image) => kernelsOfImage[image]);
  const kernelTile = (k) => ({ label: names[kernels.name[k]].text, bytes: kernels.code_size[k] ?? 0, kernel: k });
  const tiles = groups(own, (k) => names[kernels.name[k]].template, (k) => kernels.code_size[k]).map(
    ({ key, items, bytes }) => ({ label: templates[key], bytes, open: () => items.map(kernelTile) }));
  const rest = imageBytes - tiles.reduce((sum, tile) => sum + tile.bytes, 0);
  return [...tiles, { label: "metadata, symbols and other data", bytes: rest }];
}

// Lays tiles, largest first, in strips along the shorter side, so that they come out nearly square.
function squarify(tiles, width, height) {
  const scale = (width * height) / tiles.reduce((sum, tile) => sum + tile.bytes, 0);
  const boxes = [];
  let [x, y, w, h] = [0, 0, width, height];
  while (boxes.length < tiles.length) {
    const [side, first] = [Math.min(w, h), boxes.length];
    const badness = (area, last) =>
      Math.max((side ** 2 * tiles[first].bytes * scale) / area ** 2, area ** 2 / (side ** 2 * tiles[last].bytes * scale));
    let [last, area] = [first, tiles[first].bytes * scale];
    while (last + 1 < tiles.length && badness(area + tiles[last + 1].bytes * scale, last + 1) <= badness(area, last)) {
      area += tiles[++last].bytes * scale;
    }
    const thickness = area / side;
    let offset = 0;
    for (const tile of tiles.slice(first, last + 1)) {
      const length = (tile.bytes * scale) / thickness;
      boxes.push(w >= h ? [x, y + offset, thickness, length] : [x + offset, y, length, thickness]);
      offset += length;
    }
    [x, y, w, h] = w >= h ? [x + thickness, y, w - thickness, h] : [x, y + thickness, w, h - thickness];
  }
  return boxes;
}

function tilesInside(parent) {
  const tiles = parent.open().filter((tile) => tile.bytes > 0).sort((a, b) => b.bytes - a.bytes);
  if (tiles.length > MAX_TILES) {
    const rest = tiles.splice(MAX_TILES);
    const bytes = rest.reduce((sum, tile) => sum + tile.bytes, 0);
    tiles.push({ label: `${number(rest.length)} others`, bytes, open: () => rest });
    tiles.sort((a, b) => b.bytes - a.bytes);
  }
  return tiles;
}

// The next level, drawn faintly inside a tile that has room for it.
function preview(parent, width, height) {
  if (!parent.open || width < 110 || height < 80) return [];
  const tiles = tilesInside(parent);
  return squarify(tiles, width, height - HEADING).map(([x, y, w, h], index) =>
    element("i", { style: place([x, y + HEADING, w, h], width, height) }, w > 40 && h > 16 ? tiles[index].label : ""));
}

const place = ([x, y, w, h], width, height) =>
  `left:${(100 * x) / width}%; top:${(100 * y) / height}%; width:${(100 * w) / width}%; height:${(100 * h) / height}%;`;

function drawTreemap(trail, takeFocus) {
  const tiles = tilesInside(trail.at(-1));
  if (tiles.length === 1 && tiles[0].open && !takeFocus) return drawTreemap([tiles[0]]);
  const map = byId("treemap");
  const [width, height] = [map.clientWidth, map.clientHeight];
  const button = ([x, y, w, h], index) => {
    const tile = tiles[index];
    const isInert = !tile.open && tile.kernel == null;
    const title = `${tile.label}: ${size(tile.bytes)}`;
    const node = element("button", { title, ariaLabel: title, disabled: isInert });
    if (w > 44 && h > 20) node.append(element("span", {}, tile.label, element("small", {}, size(tile.bytes))));
    node.append(...preview(tile, w, h));
    node.onclick = () => (tile.open ? drawTreemap([...trail, tile], true) : showKernel(tile.kernel));
    node.style = `${place([x, y, w, h], width, height)} --hue:${250 + index * 47}; --chroma:${isInert ? 0 : 0.06}`;
    return node;
  };
  map.replaceChildren(...squarify(tiles, width, height).map(button));
  const back = (depth) => drawTreemap(trail.slice(0, depth), true);
  const crumb = (step, index) =>
    element("button", { disabled: index === trail.length - 1, onclick: () => back(index + 1) }, step.label);
  byId("trail").replaceChildren(...trail.map(crumb));
  map.onkeydown = (event) => event.key === "Escape" && trail.length > 1 && back(-1);
  if (takeFocus) (map.querySelector("button:enabled") ?? byId("trail").firstChild).focus();
}
drawTreemap([{ label: "All files", open: () => fileTiles([...images.size.keys()]) }]);
