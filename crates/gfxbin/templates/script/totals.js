// The two tables of totals: for each GPU, and for each library or folder.

const PLACES_ON_A_PAGE = 20;
const MOST_NAMED_GPUS = 4;

function totalsBy(keyOf) {
  return groupsOf(allImages, keyOf).map((own) => {
    const ownKernels = kernelsIn(own);
    return {
      key: keyOf(own[0]),
      bytes: sum(own, (image) => images.size[image]),
      files: distinct(own.map((image) => images.file[image])).length,
      targets: targetsIn(own),
      kernels: ownKernels.length,
      spilling: sum(ownKernels, (kernel) => spillKindOf(kernel) === "vector"),
    };
  });
}

function totalColumns(rows) {
  const largest = most(rows, (row) => row.bytes);
  const meter = (row) => {
    const bar = element("i", { style: `width: ${percent(row.bytes / largest)}` });
    return span("meter", span("", size(row.bytes)), span("track", bar));
  };
  const spilling = {
    id: "spilling",
    title: "Spilling",
    about: "Kernels that spill vector registers",
  };
  return [
    { id: "size", title: "Size", kind: "number", order: -1, key: (row) => row.bytes, cell: meter },
    countColumn({ id: "kernels", title: "Kernels", valueOf: (row) => row.kernels }),
    countColumn({ ...spilling, tone: "bad", valueOf: (row) => row.spilling }),
  ];
}

function drawGpuTotals() {
  const rows = totalsBy((image) => targets[images.target[image]]);
  const table = new Table(byId("gpu-table"), {
    label: "Totals for each GPU",
    rows,
    columns: [{ ...gpuColumn((row) => row.key), kind: "name" }, ...totalColumns(rows)],
    sortKey: "sort-gpus",
    sortedBy: "size",
    onPress: (row) => toggle("gpu", row.key.name),
  });
  watch(["gpu"], () => table.mark((row) => row.key.name === chosen("gpu")));
}

function gpuSummary(some) {
  if (some.length <= MOST_NAMED_GPUS) return some.map((target) => target.name).join(" ");
  return `${some[0].name} to ${some.at(-1).name} (${some.length})`;
}

function drawPlaceTotals() {
  if (distinct(images.file).length < 2) return;
  const rows = totalsBy((image) => places[images.file[image]]);
  rows.sort((a, b) => collator.compare(a.key, b.key));
  const ranks = new Map(rows.map((row, rank) => [row, rank]));
  const place = {
    id: "name",
    title: "Library or folder",
    kind: "name",
    order: 1,
    key: (row) => ranks.get(row),
    cell: (row) => span("", ...breakable(row.key)),
  };
  const gpus = {
    id: "gpus",
    title: "GPUs",
    kind: "gpu",
    order: -1,
    key: (row) => row.targets.length,
    cell: (row) => gpuSummary(row.targets),
  };
  const fileCount = countColumn({ id: "files", title: "Files", valueOf: (row) => row.files });
  const table = new Table(byId("place-table"), {
    label: "Totals for each library or folder",
    rows,
    columns: [place, gpus, fileCount, ...totalColumns(rows)],
    sortKey: "sort-places",
    sortedBy: "size",
    pageSize: rows.length > PLACES_ON_A_PAGE ? PLACES_ON_A_PAGE : Infinity,
    onPress(row) {
      choose({ place: row.key });
      goTo(byId("kernels"));
    },
  });
  watch(["place"], () => table.mark((row) => row.key === chosen("place")));
  byId("places").hidden = false;
}
