// The two histograms above the kernels. Each bar is a button that narrows the table to its kernels.

const VGPRS_IN_A_BAR = 16;
// Metadata can state any number, so the last bar takes all that are larger.
const LAST_BAR = 64;
// A phone has room for no more.
const MOST_TICKS = 12;

// `id` is both the figure's element and the key of the chosen bar.
const HISTOGRAMS = [
  {
    id: "waves",
    caption: "Waves per SIMD, limited by",
    barOf: (kernel) => kernels.occupancy[kernel],
    tick: (bar) => bar,
    label: (bar) => plural(bar, "wave"),
    layers: LIMITERS,
    layerOf: (kernel) => kernels.limited_by[kernel],
  },
  {
    id: "vgprs",
    caption: "VGPRs",
    barOf(kernel) {
      const vgprs = kernels.vgprs[kernel];
      return vgprs == null ? null : Math.min(Math.ceil(vgprs / VGPRS_IN_A_BAR) || 1, LAST_BAR);
    },
    tick: (bar) => bar * VGPRS_IN_A_BAR,
    label(bar) {
      const least = bar === 1 ? 0 : (bar - 1) * VGPRS_IN_A_BAR + 1;
      return bar === LAST_BAR
        ? `${least} VGPRs or more`
        : `${least} to ${bar * VGPRS_IN_A_BAR} VGPRs`;
    },
    layers: SPILL_KINDS,
    layerOf: spillKindOf,
  },
];

// The bars are those of all kernels, so that none moves when a filter changes.
function barsOf({ barOf }) {
  const first = allKernels.some((kernel) => barOf(kernel) === 0) ? 0 : 1;
  return range(most(allKernels, barOf) + 1).slice(first);
}

function layersOf({ layers, layerOf }, own, tallest) {
  const byLayer = Map.groupBy(own, layerOf);
  const present = layers.filter(({ id }) => byLayer.has(id));
  return present.map(({ id, tone }) => {
    const height = percent(byLayer.get(id).length / tallest);
    return element("i", { className: tone, style: `height: ${height}` });
  });
}

function barButton({ id, label }, bar, count) {
  const isChosen = chosen(id) === String(bar);
  const title = `${label(bar)}: ${plural(count, "kernel")}`;
  return button({
    title,
    ariaLabel: title,
    ariaPressed: isChosen,
    disabled: count === 0 && !isChosen,
    onclick: () => toggle(id, bar),
  });
}

function drawHistogram(histogram, bars, someKernels) {
  const byBar = Map.groupBy(someKernels, histogram.barOf);
  const tallest = most(bars, (bar) => byBar.get(bar)?.length ?? 0);
  const tickEvery = 2 ** Math.ceil(Math.log2(Math.max(bars.length / MOST_TICKS, 1)));
  const buttons = bars.map((bar) => {
    const own = byBar.get(bar) ?? [];
    const node = barButton(histogram, bar, own.length);
    node.append(span("layers", ...layersOf(histogram, own, tallest)));
    node.append(span("tick", bar % tickEvery === 0 && histogram.tick(bar)));
    return node;
  });
  refill(byId(histogram.id).querySelector(".histogram"), buttons);
}

function drawLegend({ id, caption, layers, layerOf }) {
  const isUsed = new Set(allKernels.map(layerOf));
  const used = layers.filter((layer) => isUsed.has(layer.id));
  const legend = byId(id).querySelector("figcaption");
  legend.append(span("lead", caption), ...used.map(({ tone, label }) => swatch(tone, label)));
}
