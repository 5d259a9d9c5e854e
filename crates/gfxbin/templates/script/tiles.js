// What the treemap's tiles stand for: files, then templates, then their kernels, then each build.
//
// A tile has a `text` and its `bytes`, of which `spilling` are in kernels that spill VGPRs. It has
// either a `kernel`, or `open()` for the tiles inside it. One that stands for whole files has their
// `images`. Its `level` says what it is.

// A folder's name is one word, and a file's has several.
const PATH_WORD = /[^/!]*[/!]|[^_]*_|.+/gs;

const LEVELS = {
  files: { noun: "file", caption: "Files and folders", word: PATH_WORD, briefOf: briefPlace },
  templates: { noun: "name", caption: "Kernel code by name", word: WORD, briefOf: briefName },
  instances: {
    noun: "kernel",
    caption: "Kernel code by arguments",
    word: ARGUMENT,
    briefOf: briefArguments,
  },
  builds: { noun: "build", caption: "Builds of one kernel", word: WORD, briefOf: String },
};

function briefPlace(path, _, siblings) {
  return path.endsWith("/")
    ? path.slice(folderOf(sharedStart(siblings)).length) || path
    : briefPath(path);
}

function briefArguments(name) {
  const brief = briefName(name);
  return brief.slice(Math.max(brief.indexOf("<"), 0));
}

function codeTile(level, text, own) {
  const codeOf = (kernel) => kernels.code_size[kernel];
  const spilling = own.filter((kernel) => spillKindOf(kernel) === "vector");
  return { level, text, bytes: sum(own, codeOf), spilling: sum(spilling, codeOf) };
}

function fileTile(own) {
  const code = codeTile(LEVELS.files, paths[images.file[own[0]]], kernelsIn(own));
  const bytes = sum(own, (image) => images.size[image]);
  // Metadata and symbols go with the code, so a file whose kernels all spill does so as a whole.
  const spilling = code.spilling && bytes * (code.spilling / code.bytes);
  return { ...code, bytes, spilling, images: own, open: () => templateTiles(kernelsIn(own)) };
}

const fileTiles = (someImages) => groupsOf(someImages, (image) => images.file[image]).map(fileTile);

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

function buildTile(kernel) {
  const { path, copy } = kernelNamesakes.get(kernel) ?? {};
  const text = spaced(targetOf(kernel).name, path, copy);
  return { ...codeTile(LEVELS.builds, text, [kernel]), kernel };
}
