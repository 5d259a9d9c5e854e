// Gathering the treemap's small tiles, so that every tile can be read.

// A tile that gathers small ones should have no more than this share.
const LARGEST_GROUP = 0.2;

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
  const families =
    bytesOf(small) > mostBytes ? byFirstWords(small, leastBytes, mostBytes) : eachAlone(small);
  const isNamed = (family) => bytesOf(family) >= leastBytes;
  const named = families
    .filter(isNamed)
    .map((family) => gathered(family, familyName(family, tiles)));
  const strays = families.filter((family) => !isNamed(family)).flat();
  return [...largestFirst([...tiles.filter(isLarge), ...named]), ...byRank(strays, mostBytes)];
}

// Families of tiles whose texts start alike. One with more than `mostBytes` is split again, unless
// it would crumble into parts with less than `leastBytes`.
function byFirstWords(tiles, leastBytes, mostBytes) {
  const families = [];
  const pending = byNextWord(tiles);
  while (pending.length > 0) {
    const family = pending.pop();
    const branches = bytesOf(family) > mostBytes ? byNextWord(family) : [];
    const crumbs = branches.filter((branch) => bytesOf(branch) < leastBytes).flat();
    const splits = branches.length > 1 && bytesOf(crumbs) < mostBytes / 2;
    if (splits) branches.forEach((branch) => pending.push(branch));
    else families.push(family);
  }
  return families;
}

// What its texts start with or, if it has all files of a folder, that folder.
function familyName(family, tiles) {
  const start = sharedWords(family);
  const folder = family[0].level === LEVELS.files ? folderOf(start) : "";
  const isWhole = folder && sum(tiles, (tile) => tile.text.startsWith(folder)) === family.length;
  return isWhole ? folder : `${start}…`;
}

function sharedWords(tiles) {
  const words = `${sharedStart(tiles.map((tile) => tile.text))}…`.match(tiles[0].level.word);
  return words.slice(0, -1).join("");
}

// No group has all of several tiles.
function byNextWord(tiles) {
  const start = sharedWords(tiles).length;
  const nextWord = new RegExp(tiles[0].level.word, "ys");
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
    const text = `${plural(run.length, run[0].level.noun)}, each ≤ ${size(run[0].bytes)}`;
    return { ...gathered(run, text), isRest: true };
  });
}
