// What the treemap's tiles stand for: files, then templates, then their kernels, then each build.
//
// A tile has a `text` and its `bytes`, of which `spilling` are in kernels that spill VGPRs. It has
// either a `kernel`, or `open()` for the tiles inside it. One that stands for whole files has their
// `images`. Its `level` says what it is.

const LEVELS = {
  files: { noun: "file", caption: "Files and folders", briefOf: briefPath },
  templates: { noun: "name", caption: "Kernel code by name", briefOf: briefName },
  instances: { noun: "kernel", caption: "Kernel code by arguments", briefOf: briefArguments },
  builds: { noun: "build", caption: "Builds of one kernel", briefOf: String },
};

// No tile that gathers small ones has more than this share.
const LARGEST_GROUP = 0.2;

function briefArguments(name) {
  const brief = briefName(name);
  return brief.slice(Math.max(brief.indexOf("<"), 0));
}

function codeTile(level, text, own) {
  const codeOf = (kernel) => kernels.code_size[kernel];
  const spilling = own.filter((kernel) => spillKindOf(kernel) === "vector");
  return { level, text, bytes: sum(own, codeOf), spilling: sum(spilling, codeOf) };
}

function fileTiles(someImages) {
  return groupsOf(someImages, (image) => images.file[image]).map((own) => ({
    ...codeTile(LEVELS.files, paths[images.file[own[0]]], kernelsIn(own)),
    bytes: sum(own, (image) => images.size[image]),
    images: own,
    open: () => templateTiles(kernelsIn(own)),
  }));
}

function templateTiles(someKernels) {
  return groupsOf(someKernels, (kernel) => nameOf(kernel).template).map((own) => ({
    ...codeTile(LEVELS.templates, nameOf(own[0]).template, own),
    open: () => instanceTiles(own),
  }));
}

function instanceTiles(someKernels) {
  return groupsOf(someKernels, (kernel) => kernels.name[kernel]).map((own) => ({
    ...codeTile(LEVELS.instances, displayName(nameOf(own[0])), own),
    ...(own.length === 1 ? { kernel: own[0] } : { open: () => own.map(buildTile) }),
  }));
}

const buildTile = (kernel) => ({ ...codeTile(LEVELS.builds, targetOf(kernel).name, [kernel]), kernel });

const bytesOf = (tiles) => sum(tiles, (tile) => tile.bytes);
const largestFirst = (tiles) => tiles.toSorted((a, b) => b.bytes - a.bytes);

// One tile for several.
function gathered(tiles, text) {
  if (tiles.length === 1) return tiles[0];
  return {
    level: tiles[0].level,
    text,
    count: tiles.length,
    bytes: bytesOf(tiles),
    spilling: sum(tiles, (tile) => tile.spilling),
    images: tiles[0].images && tiles.flatMap((tile) => tile.images),
    open: () => tiles,
  };
}

// `tiles`, with the small ones gathered so that each has room for its label. About `capacity` fit.
function legible(tiles, capacity) {
  if (tiles.length <= capacity / 3) return largestFirst(tiles);
  const total = bytesOf(tiles);
  const leastBytes = total / capacity;
  const isLarge = (tile) => tile.bytes >= leastBytes;
  const mostBytes = total * LARGEST_GROUP;
  const small = tiles.filter((tile) => !isLarge(tile));
  const families = bytesOf(small) > mostBytes ? byFirstWords(small, mostBytes) : eachAlone(small);
  const isNamed = (family) => bytesOf(family) >= leastBytes;
  const named = families.filter(isNamed).map((family) => gathered(family, `${sharedWords(family)}…`));
  const strays = families.filter((family) => !isNamed(family)).flat();
  return [...largestFirst([...tiles.filter(isLarge), ...named]), ...byRank(strays, mostBytes)];
}

// Families of tiles whose texts start alike, each with at most `mostBytes`.
function byFirstWords(tiles, mostBytes) {
  const families = [];
  const pending = [tiles];
  while (pending.length > 0) {
    for (const family of byNextWord(pending.pop())) {
      const isTooLarge = family.length > 1 && bytesOf(family) > mostBytes;
      (isTooLarge ? pending : families).push(family);
    }
  }
  return families;
}

function sharedWords(tiles) {
  const words = wordsOf(`${sharedStart(tiles.map((tile) => tile.text))}…`);
  return words.slice(0, -1).join("");
}

// No group has all of several tiles.
function byNextWord(tiles) {
  const start = sharedWords(tiles).length;
  const nextWord = new RegExp(WORD, "ys");
  const groups = groupsOf(tiles, (tile) => {
    nextWord.lastIndex = start;
    return nextWord.exec(tile.text)?.[0];
  });
  return groups.length > 1 ? groups : eachAlone(tiles);
}

// Runs of tiles in order of size, each with about `mostBytes` at most.
function byRank(tiles, mostBytes) {
  const runBytes = bytesOf(tiles) / Math.ceil(bytesOf(tiles) / mostBytes);
  let before = 0;
  const runs = groupsOf(largestFirst(tiles), (tile) => {
    const run = Math.floor(before / runBytes);
    before += tile.bytes;
    return run;
  });
  return runs.map((run) => {
    if (run.length === 1) return run[0];
    const text = `${plural(run.length, run[0].level.noun)} up to ${size(run[0].bytes)}`;
    return { ...gathered(run, text), isRest: true };
  });
}
