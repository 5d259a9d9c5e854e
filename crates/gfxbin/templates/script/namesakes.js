// Namesakes: kernels with one name and one GPU. A Triton cache has one in each file, and a library
// one for each translation unit that uses it.

const PATH_ROOM = 48;

// For each of `rows` that has a namesake: its `path` if they are in several files, and which `copy`
// it is if its own file has several.
function findNamesakes(rows, nameOfRow, targetOfRow, fileOfRow) {
  const found = new Map();
  const groups = groupsOf(rows, nameOfRow).flatMap((named) => groupsOf(named, targetOfRow));
  for (const alike of groups.filter((group) => group.length > 1)) {
    const byFile = groupsOf(alike, fileOfRow);
    for (const own of byFile) {
      const path = byFile.length > 1 ? paths[fileOfRow(own[0])] : "";
      const copyAt = (index) => (own.length > 1 ? `copy ${index + 1}` : "");
      own.forEach((row, index) => found.set(row, { path, copy: copyAt(index) }));
    }
  }
  return found;
}

const kernelNamesakes = findNamesakes(allKernels, nameOf, targetOf, fileOf);

// What tells each of `rows` from its namesakes. It is empty for one that has none.
function namesakeNotes(rows, namesakes) {
  const marks = rows.map((row) => namesakes.get(row) ?? {});
  const whole = distinct(marks.map(({ path }) => path).filter(Boolean));
  const labels = tellApart(whole, PATH_ROOM, briefPath);
  return marks.map(({ path, copy }) => spaced(labels[whole.indexOf(path)], copy));
}
