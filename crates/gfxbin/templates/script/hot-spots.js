// The kernels that spill most: a list, and the explanation of the chosen one.

const SPILLER_NAME_ROOM = 64;

function drawHotSpots() {
  const rows = [...hotSpots.keys()];
  if (rows.length === 0) return;
  const spills = FIGURES.filter(
    (figure) => figure.tone && rows.some((kernel) => kernels[figure.id][kernel]),
  );
  const table = new Table(byId("spill-table"), {
    label: "The kernels that spill most",
    rows,
    columns: [
      nameColumn(nameOf, kernelNamesakes, SPILLER_NAME_ROOM),
      gpuColumn(targetOf),
      figureColumn(spills[0]),
    ],
    sortKey: "sort-spills",
    sortedBy: spills[0].id,
    onPress(kernel) {
      choose({ spiller: kernel });
      byId("hot-spot").scrollIntoView({ block: "nearest" });
    },
  });
  watch(["spiller"], () => {
    const kernel = rows.find((row) => String(row) === chosen("spiller")) ?? rows[0];
    const name = button(
      { onclick: () => showKernel(kernel) },
      ...breakable(kernelTitle(nameOf(kernel))),
    );
    const title = element("h3", {}, name, " ", element("small", {}, targetOf(kernel).name));
    byId("hot-spot").replaceChildren(title, explanationOf(hotSpots.get(kernel)));
    table.mark((row) => row === kernel);
  });
  byId("spills").hidden = false;
}
