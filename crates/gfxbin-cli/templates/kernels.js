// The filters, the two plots, the table and the details of one kernel.
const PAGE = 50;
const REGISTER_STEP = 16;
const LIMITER_COLOURS = ["#8792a2", "#3b82d6", "#9a6fd6", "#2aa389", "#d9a032"];

const ranks = (texts) => {
  const rank = [];
  [...texts.keys()].sort((a, b) => collator.compare(texts[a], texts[b])).forEach((i, r) => (rank[i] = r));
  return rank;
};
let nameRanks;
const figure = (title, values, order = -1) => ({ title, order, key: (k) => values[k] ?? -1, text: (k) => number(values[k]) });
const COLUMNS = [
  { title: "Kernel", order: 1, key: (k) => (nameRanks ??= ranks(names.map((name) => name.text)))[kernels.name[k]] },
  { title: "GPU", order: 1, key: (k) => targets[targetOf(k)].rank, text: (k) => targets[targetOf(k)].name },
  figure("Waves", kernels.occupancy, 1),
  figure("VGPRs", kernels.vgprs),
  figure("AGPRs", kernels.agprs),
  figure("SGPRs", kernels.sgprs),
  { title: "Spills", order: -1, key: spillsOf, text: (k) => number(spillsOf(k)), isBad: (k) => spillsOf(k) > 0 },
  figure("Scratch", kernels.scratch),
  figure("LDS", kernels.lds),
  figure("Code", kernels.code_size),
];
const view = { column: COLUMNS[6], order: -1, page: 0, range: null, sorted: null, rows: [] };

function sortKernels() {
  const keys = Float64Array.from(kernels.image, (_, k) => view.column.key(k) * view.order);
  view.sorted = Uint32Array.from(kernels.image.keys()).sort((a, b) => keys[a] - keys[b] || a - b);
  for (const [index, heading] of byId("kernels").querySelectorAll("th").entries()) {
    heading.ariaSort = COLUMNS[index] !== view.column ? null : view.order > 0 ? "ascending" : "descending";
  }
  filterKernels();
}

function filterKernels() {
  const query = byId("search").value.trim().toLowerCase();
  const has = (text) => !query || text.toLowerCase().includes(query);
  const [nameHas, fileHas] = [names.map((name) => has(name.text) || has(name.mangled)), files.map(has)];
  const [target, onlySpills] = [byId("target").value, byId("spills").checked];
  const plotted = view.sorted.filter((k) =>
    (nameHas[kernels.name[k]] || fileHas[fileOf(k)]) && (!target || targetOf(k) === +target) && (!onlySpills || spillsOf(k)));
  view.rows = view.range ? plotted.filter(view.range.keeps) : plotted;
  Object.assign(byId("range"), { hidden: !view.range, textContent: `${view.range?.label} ✕` });
  drawPlot("occupancy", plotted, {
    binOf: (k) => kernels.occupancy[k], first: 1, tick: (bin) => bin, label: (bin) => `${bin} waves`,
    layerOf: (k) => kernels.limited_by[k], colours: LIMITER_COLOURS,
  });
  drawPlot("registers", plotted, {
    binOf: (k) => kernels.vgprs[k] && Math.min(Math.ceil(kernels.vgprs[k] / REGISTER_STEP), 64), first: 1,
    tick: (bin, bins) => (bins <= 16 || bin % 4 === 0 ? bin * REGISTER_STEP : "\u00a0"),
    label: (bin) => `${(bin - 1) * REGISTER_STEP + 1} to ${bin * REGISTER_STEP} VGPRs`,
    layerOf: (k) => +(spillsOf(k) > 0), colours: [LIMITER_COLOURS[1], "var(--bad)"],
  });
  showPage(0);
}

// A stacked histogram. Each bar is a button that narrows the table to its kernels.
function drawPlot(id, rows, { binOf, first, tick, label, layerOf, colours }) {
  const bins = [];
  for (const k of rows) {
    if (binOf(k) >= first) (bins[binOf(k) - first] ??= colours.map(() => 0))[layerOf(k) % colours.length]++;
  }
  const totals = Array.from(bins, (layers = []) => layers.reduce((a, b) => a + b, 0));
  const tallest = Math.max(...totals);
  const bar = (total, index) => {
    const bin = index + first;
    const layer = (count, colour) =>
      count ? [element("i", { style: `height:${(86 * count) / tallest}%; background:${colours[colour]}` })] : [];
    const title = `${label(bin)}: ${number(total)} kernels`;
    const onclick = () => {
      view.range = { label: label(bin), keeps: (k) => binOf(k) === bin };
      filterKernels();
      byId("range").focus();
    };
    return element("button", { title, ariaLabel: title, disabled: !total, onclick },
      ...(bins[index] ?? []).flatMap(layer).reverse(), element("span", {}, tick(bin, bins.length)));
  };
  byId(id).replaceChildren(...totals.map(bar));
}

function showPage(page) {
  view.page = page;
  const [start, end] = [page * PAGE, Math.min((page + 1) * PAGE, view.rows.length)];
  const row = (k) => {
    const { text } = names[kernels.name[k]];
    const cell = (column) => element("td", { className: column.isBad?.(k) ? "number bad" : "number" }, column.text(k));
    const name = element("td", { className: "name" }, element("button", { title: text }, text));
    return element("tr", { onclick: () => showKernel(k) }, name, ...COLUMNS.slice(1).map(cell));
  };
  byId("kernels").tBodies[0].replaceChildren(...Array.from(view.rows.subarray(start, end), row));
  byId("position").value = end ? `${number(start + 1)} to ${number(end)} of ${number(view.rows.length)}` : "No kernels";
  byId("previous").disabled = page === 0;
  byId("next").disabled = end === view.rows.length;
}

function showKernel(k) {
  const name = names[kernels.name[k]];
  const bytes = (column) => `${number(kernels[column][k])} bytes`;
  const facts = {
    GPU: targets[targetOf(k)].name,
    Occupancy: kernels.occupancy[k] && `${kernels.occupancy[k]} waves per SIMD, limited by ${limiters[kernels.limited_by[k]]}`,
    Registers: `${number(kernels.vgprs[k])} VGPRs, ${kernels.agprs[k]} AGPRs, ${number(kernels.sgprs[k])} SGPRs`,
    Spills: `${kernels.vgpr_spills[k]} vector, ${kernels.sgpr_spills[k]} scalar`,
    Scratch: bytes("scratch") + (kernels.dynamic_stack[k] ? ", and a dynamic stack" : ""),
    LDS: bytes("lds"),
    Code: bytes("code_size"),
    Wavefront: number(kernels.wavefront_size[k]),
    "Largest workgroup": number(kernels.max_workgroup_size[k]),
    "Mangled name": name.mangled,
    File: files[fileOf(k)],
    Image: images.uri[kernels.image[k]],
  };
  const dialog = byId("details");
  dialog.querySelector("h2").textContent = name.text;
  dialog.querySelector("dl").replaceChildren(
    ...Object.entries(facts).flatMap(([term, fact]) => [element("dt", {}, term), element("dd", {}, fact ?? "–")]));
  dialog.showModal();
}

const heading = (column, index) => {
  const onclick = () => {
    Object.assign(view, { column, order: view.column === column ? -view.order : column.order });
    sortKernels();
  };
  return element("th", { className: index ? "number" : "" }, element("button", { onclick }, column.title));
};
byId("kernels").tHead.append(element("tr", {}, ...COLUMNS.map(heading)));
byId("target").append(...sortedTargets.map((index) => element("option", { value: index }, targets[index].name)));
byId("legend").append(...limiters.flatMap((limiter, index) =>
  [element("i", { style: `background:${LIMITER_COLOURS[index % LIMITER_COLOURS.length]}` }), limiter]));
byId("filters").oninput = filterKernels;
byId("filters").onsubmit = (event) => event.preventDefault();
byId("range").onclick = () => {
  view.range = null;
  filterKernels();
  byId("search").focus();
};
byId("previous").onclick = () => showPage(view.page - 1);
byId("next").onclick = () => showPage(view.page + 1);
document.onkeydown = (event) => {
  if (event.key !== "/" || event.target === byId("search")) return;
  event.preventDefault();
  byId("search").focus();
};
sortKernels();
