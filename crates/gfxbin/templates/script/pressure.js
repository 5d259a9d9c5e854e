// The plot of one kernel's live registers, with its loops and its spills under it.

// One bar for each value, in a box that is as wide as their count and `top` high.
function drawBars(path, values, top = most(values, Number) || 1) {
  const steps = values.map((value, index) => `V${top - value}H${index + 1}`);
  path.setAttribute("d", `M0 ${top}${steps.join("")}V${top}Z`);
  path.parentNode.setAttribute("viewBox", `0 0 ${values.length} ${top}`);
}

// Tells of the column that the pointer is over.
function connectReading(figure, plot) {
  const reading = figure.querySelector(".reading");
  figure.onpointermove = (event) => {
    const { left, width } = figure.querySelector(".live").getBoundingClientRect();
    const column = plot[Math.floor(((event.clientX - left) / width) * plot.length)];
    if (!column) return;
    const { address, vgprs, depth } = column;
    reading.textContent = `${hex(address)}: ${vgprs} live, loop depth ${depth}`;
  };
  figure.onpointerleave = () => reading.replaceChildren();
}

function pressurePlot({ explanation, plot }) {
  const figure = byId("pressure").content.firstElementChild.cloneNode(true);
  const part = (selector) => figure.querySelector(selector);
  const top = Math.max(explanation.vgprs ?? 0, explanation.peak_vgprs, 1);
  const loops = plot.map((column) => (column.depth > 0 ? top : 0));
  const live = plot.map((column) => column.vgprs);
  drawBars(part(".in-loop"), loops, top);
  drawBars(part(".vgprs"), live, top);
  for (const strip of ["depth", "scratch", "lanes"]) {
    // The root keeps a single spill in sight beside a hundred.
    const heights = plot.map((column) => Math.sqrt(column[strip]));
    drawBars(part(`.${strip} path`), heights);
  }

  part(".live").ariaLabel = `Live VGPRs along the kernel, at most ${explanation.peak_vgprs}`;
  part(".most").textContent = top;
  part(".first").textContent = hex(plot[0].address);
  part(".last").textContent = hex(plot.at(-1).address);
  connectReading(figure, plot);
  return figure;
}
