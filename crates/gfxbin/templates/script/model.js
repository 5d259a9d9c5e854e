// The data, as `src/report/data.rs` writes it. It is in columns: `kernels.vgprs[kernel]` is a
// figure of one kernel, and `kernels.image[kernel]` is an index into the columns of `images`.

async function unpack(base64) {
  const binary = atob(base64);
  const bytes = new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(json).json();
}

const stored = byId("data");
const data =
  stored.type === "application/json" ? JSON.parse(stored.text) : await unpack(stored.text);
const { files, targets, names, images, parts, kernels, changes, support } = data;

const allImages = range(images.size.length);
const allKernels = range(kernels.image.length);
const kernelsByImage = Map.groupBy(allKernels, (kernel) => kernels.image[kernel]);
const hotSpots = new Map(data.hot_spots.map((spot) => [spot.kernel, spot]));

const kernelsIn = (someImages) => someImages.flatMap((image) => kernelsByImage.get(image) ?? []);
const nameOf = (kernel) => names[kernels.name[kernel]];
const fileOf = (kernel) => images.file[kernels.image[kernel]];
const targetOf = (kernel) => targets[images.target[kernels.image[kernel]]];

// The targets that some images are for, the oldest first.
function targetsIn(someImages) {
  const held = distinct(someImages.map((image) => targets[images.target[image]]));
  return held.sort((a, b) => a.rank - b.rank);
}

// Vector registers spill to memory, which is slow. Scalar ones spill to lanes, which mostly is not.
function spillKindOf(kernel) {
  if (kernels.vgpr_spills[kernel] > 0) return "vector";
  return kernels.sgpr_spills[kernel] > 0 ? "scalar" : "none";
}

// The folder or the package that holds all files, with its separator.
const rootFolder = folderOf(sharedStart(distinct(images.file).map((file) => files[file])));

function folderOf(path) {
  return path.slice(0, Math.max(path.lastIndexOf("/"), path.lastIndexOf("!")) + 1);
}

const withoutRoot = (path) =>
  (path.startsWith(rootFolder) && path.slice(rootFolder.length)) || path;
const paths = files.map(withoutRoot);
