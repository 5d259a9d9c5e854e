// Places: each library is one, and loose files count by their folder.

// Up to this many files, each is a place. Folders are cut at the depth that gives no more than this.
const MOST_PLACES = 20;

const foldersOf = (path) => folderOf(path).match(/[^/!]*[/!]/g) ?? [];

// The place of each of `files`.
function findPlaces() {
  const held = distinct(images.file);
  if (held.length <= MOST_PLACES) return paths;

  const libraries = new Set(support?.libraries.map((library) => library.name));
  const isLoose = (file) => !libraries.has(files[file]);
  const folders = paths.map(foldersOf);
  const cut = (file, depth) => folders[file].slice(0, depth).join("") || "./";
  const loose = held.filter(isLoose);
  const deepest = most(loose, (file) => folders[file].length);
  const countAt = (depth) => new Set(loose.map((file) => cut(file, depth))).size;
  let depth = 1;
  while (depth < deepest && countAt(depth + 1) <= MOST_PLACES) depth++;
  return paths.map((path, file) => (isLoose(file) ? cut(file, depth) : path));
}

const places = findPlaces();
