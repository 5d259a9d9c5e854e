// One kernel's register pressure and loops, as `gfxbin explain` finds them.

const MOST_LOOPS = 8;

const scratchOf = (counts) => counts.scratch_loads + counts.scratch_stores;
const lanesOf = (counts) => counts.lane_reads + counts.lane_writes;

// The outline of one bar for each value, in a box that is `values.length` wide and `top` high.
function bars(values, top) {
  const steps = values.map((value, index) => `V${top - value}H${index + 1}`);
  return `M0 ${top}${steps.join("")}V${top}Z`;
}

function drawBars(path, values, top = most(values, Number) || 1) {
  path.parentNode.setAttribute("viewBox", `0 0 ${values.length} ${top}`);
  path.setAttribute("d", bars(values, top));
}

function pressurePlot({ explanation, plot }) {
  const figure = byId("pressure").content.firstElementChild.cloneNode(true);
  const part = (selector) => figure.querySelector(selector);
  const top = Math.max(explanation.vgprs ?? 0, explanation.peak_vgprs, 1);
  drawBars(part(".in-loop"), plot.map((column) => (column.depth > 0 ? top : 0)), top);
  drawBars(part(".vgprs"), plot.map((column) => column.vgprs), top);
  for (const strip of ["depth", "scratch", "lanes"]) {
    // The root keeps a single spill in sight beside a hundred.
    drawBars(part(`.${strip} path`), plot.map((column) => Math.sqrt(column[strip])));
  }
  part(".most").textContent = top;
  part(".live").ariaLabel = `Live VGPRs along the kernel, at most ${explanation.peak_vgprs}`;
  part("figcaption").append(span("lead", "Along the code"), swatch("by-vgprs", "live VGPRs"));
  part("figcaption").append(swatch("bad", "scratch loads and stores"), swatch("warn", "SGPRs in lanes"));

  const reading = span("reading");
  part(".addresses").append(span("", hex(plot[0].address)), reading, span("", hex(plot.at(-1).address)));
  figure.onpointermove = (event) => {
    const { left, width } = part(".live").getBoundingClientRect();
    const column = plot[Math.floor(((event.clientX - left) / width) * plot.length)];
    reading.textContent = column ? `${hex(column.address)}: ${column.vgprs} live, loop depth ${column.depth}` : "";
  };
  figure.onpointerleave = () => reading.replaceChildren();
  return figure;
}

function pressureSummary(explanation) {
  const outermost = explanation.loops.filter((loop) => loop.depth === 1);
  const tally = (countOf, tone, noun, nouns) => {
    const inLoops = sum(outermost, countOf);
    const where = span(inLoops ? tone : "", `${number(inLoops)} in loops`);
    return countOf(explanation) > 0 && span("", `${plural(countOf(explanation), noun, nouns)}, `, where, ". ");
  };
  const where = explanation.peak_loop == null ? "" : ` in the loop at ${hex(explanation.peak_loop)}`;
  return element(
    "p",
    { className: "summary" },
    `${plural(explanation.peak_vgprs, "VGPR")} are live at the peak${where}. `,
    tally(scratchOf, "bad", "scratch access", "scratch accesses"),
    tally(lanesOf, "warn", "lane move", "lane moves"),
    explanation.unresolved.length > 0 && "Some control flow could not be followed.",
  );
}

// The loops that spill most, in their own order.
function loopTable(loops) {
  if (loops.length === 0) return element("p", { className: "note" }, "It has no loops.");
  const byHarm = (a, b) => scratchOf(b) - scratchOf(a) || lanesOf(b) - lanesOf(a) || b.instructions - a.instructions;
  const worst = new Set(loops.toSorted(byHarm).slice(0, MOST_LOOPS));
  const source = (loop) => loop.source_file && `${briefPath(loop.source_file)}:${loop.source_line}`;
  const columns = [
    { title: "Loop", kind: "name", cell: (loop) => [hex(loop.header), source(loop)].join(" ").trim() },
    countColumn({ title: "Depth", valueOf: (loop) => loop.depth }),
    countColumn({ title: "Instructions", valueOf: (loop) => loop.instructions }),
    countColumn({ title: "Live VGPRs", valueOf: (loop) => loop.peak_vgprs }),
    countColumn({ title: "Scratch", tone: "bad", valueOf: scratchOf }),
    countColumn({ title: "Lanes", tone: "warn", valueOf: lanesOf }),
  ];
  const table = plainTable("Loops", columns, loops.filter((loop) => worst.has(loop)));
  const others = `The ${MOST_LOOPS} of ${number(loops.length)} loops that spill most. “gfxbin explain” has them all.`;
  return element("div", {}, table, loops.length > MOST_LOOPS && element("p", { className: "note" }, others));
}

function explanationOf(spot) {
  const plot = spot.plot.length > 0 && pressurePlot(spot);
  return element("div", { className: "explanation" }, pressureSummary(spot.explanation), plot, loopTable(spot.explanation.loops));
}
