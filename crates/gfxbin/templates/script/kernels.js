// The kernels: their filters, and their table.

const KERNELS_ON_A_PAGE = 50;
const KERNEL_NAME_ROOM = 96;

// For each key of the state, a function from its value to a test of a kernel.
const FILTERS = {
  kernel(text) {
    const found = searchNames(text);
    return (kernel) => found[kernels.name[kernel]];
  },
  file(text) {
    const found = paths.map((path) => path.includes(text));
    return (kernel) => found[fileOf(kernel)];
  },
  place: (place) => (kernel) => places[fileOf(kernel)] === place,
  gpu: (name) => (kernel) => targetOf(kernel).name === name,
  spills: (kind) => (kernel) =>
    kind === "any" ? spillKindOf(kernel) !== "none" : spillKindOf(kernel) === kind,
};
for (const { id, barOf } of HISTOGRAMS) {
  FILTERS[id] = (bar) => (kernel) => barOf(kernel) === Number(bar);
}
const FILTER_KEYS = Object.keys(FILTERS);

// Whether a kernel passes those of `keys` that are set.
function passes(keys) {
  const tests = keys.filter(chosen).map((key) => FILTERS[key](chosen(key)));
  return (kernel) => tests.every((test) => test(kernel));
}

const searchField = () => byId("filters").elements.kernel;

function chooseAndFocus(values) {
  choose(values);
  searchField().focus();
}

// The filters that have no field of their own.
function drawChips() {
  const labels = { place: chosen("place") };
  for (const { id, label } of HISTOGRAMS) labels[id] = label(Number(chosen(id)));
  const chip = (key) => {
    const onclick = () => chooseAndFocus({ [key]: "" });
    return button({ ariaLabel: `Remove the filter ${labels[key]}`, onclick }, `${labels[key]} ✕`);
  };
  byId("chips").replaceChildren(...Object.keys(labels).filter(chosen).map(chip));
}

function drawSuggestion() {
  const spelling = chosen("kernel") && otherCase(chosen("kernel"));
  const offer = button({ onclick: () => chooseAndFocus({ kernel: spelling }) }, spelling);
  byId("suggestion").replaceChildren("Letter case counts. Search for ", offer, "?");
  byId("suggestion").hidden = !spelling;
}

function drawFilters() {
  for (const field of byId("filters").querySelectorAll("[name]")) field.value = chosen(field.name);
  byId("clear").disabled = !FILTER_KEYS.some(chosen);
  drawChips();
  drawSuggestion();
}

function connectFilters() {
  const form = byId("filters");
  form.elements.gpu.append(...targetsIn(allImages).map(({ name }) => new Option(name, name)));
  form.elements.file.hidden = distinct(images.file).length < 2;
  form.oninput = ({ target }) => choose({ [target.name]: target.value });
  // A browser that has kept the page for Back may still have emptied its fields.
  addEventListener("pageshow", drawFilters);
  form.onsubmit = (event) => event.preventDefault();
  byId("clear").onclick = () =>
    chooseAndFocus(Object.fromEntries(FILTER_KEYS.map((key) => [key, ""])));
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("input") || event.ctrlKey || event.metaKey;
    if (event.key !== "/" || isTyping || byId("details").open) return;
    event.preventDefault();
    byId("kernels").scrollIntoView();
    searchField().focus();
  });
}

function drawKernels() {
  const isUsed = ({ id }) => id !== "agprs" || kernels.agprs.some(Boolean);
  const table = new Table(byId("kernel-table"), {
    label: "Kernels",
    rows: allKernels,
    columns: [
      nameColumn(nameOf, kernelNamesakes, KERNEL_NAME_ROOM),
      gpuColumn(targetOf),
      ...FIGURES.filter(isUsed).map(figureColumn),
    ],
    sortKey: "sort",
    sortedBy: "vgpr_spills",
    pageSize: KERNELS_ON_A_PAGE,
    onPress: showKernel,
  });
  connectFilters();
  watch(FILTER_KEYS, () => {
    drawFilters();
    table.filter(passes(FILTER_KEYS));
  });
  for (const histogram of HISTOGRAMS) {
    // Its own bar is no filter for it, so that the others can still be chosen.
    const otherKeys = FILTER_KEYS.filter((key) => key !== histogram.id);
    const bars = barsOf(histogram);
    drawLegend(histogram);
    watch(FILTER_KEYS, () => drawHistogram(histogram, bars, allKernels.filter(passes(otherKeys))));
  }
}
