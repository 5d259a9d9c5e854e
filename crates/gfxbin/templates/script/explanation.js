// Where one kernel spills, as `gfxbin explain` finds it.

const MOST_LOOPS = 8;

const scratchOf = (counts) => counts.scratch_loads + counts.scratch_stores;
const lanesOf = (counts) => counts.lane_reads + counts.lane_writes;

const SPILL_COUNTS = [
  { countOf: scratchOf, tone: "bad", nouns: ["scratch access", "scratch accesses"] },
  { countOf: lanesOf, tone: "warn", nouns: ["lane move"] },
];

const LOOP_COLUMNS = [
  { title: "Loop", kind: "name", cell: loopName },
  countColumn({ title: "Depth", valueOf: (loop) => loop.depth }),
  countColumn({ title: "Instructions", valueOf: (loop) => loop.instructions }),
  countColumn({ title: "Live VGPRs", valueOf: (loop) => loop.peak_vgprs }),
  countColumn({ title: "Scratch", tone: "bad", valueOf: scratchOf }),
  countColumn({ title: "Lanes", tone: "warn", valueOf: lanesOf }),
];

function loopName({ header, source_file: file, source_line: line }) {
  return file ? `${hex(header)} ${briefPath(file)}:${line}` : hex(header);
}

function spillSentence(explanation, { countOf, tone, nouns }) {
  if (countOf(explanation) === 0) return null;
  const outermost = explanation.loops.filter((loop) => loop.depth === 1);
  const inLoops = sum(outermost, countOf);
  const where = inLoops ? span(tone, `${number(inLoops)} in loops`) : "none in loops";
  return span("", `${plural(countOf(explanation), ...nouns)}, `, where, ". ");
}

function spillSummary(explanation) {
  const { peak_vgprs: peak, peak_loop: loop, unresolved } = explanation;
  const where = loop == null ? "" : `, in the loop at ${hex(loop)}`;
  return paragraph(
    "summary",
    `The peak is ${plural(peak, "live VGPR")}${where}. `,
    ...SPILL_COUNTS.map((kind) => spillSentence(explanation, kind)),
    unresolved.length > 0 && "Some control flow could not be followed.",
  );
}

// The loops that spill most, in their own order.
function loopTable(loops) {
  if (loops.length === 0) return paragraph("note", "It has no loops.");
  const byHarm = (a, b) =>
    scratchOf(b) - scratchOf(a) || lanesOf(b) - lanesOf(a) || b.instructions - a.instructions;
  const worst = new Set(loops.toSorted(byHarm).slice(0, MOST_LOOPS));
  const shown = loops.filter((loop) => worst.has(loop));
  const table = plainTable("Loops", LOOP_COLUMNS, shown);
  if (shown.length === loops.length) return table;
  const note = `The worst ${MOST_LOOPS} of ${number(loops.length)}. “gfxbin explain” has them all.`;
  return div("", table, paragraph("note", note));
}

function explanationOf(spot) {
  const { explanation } = spot;
  const plot = spot.plot.length > 0 && pressurePlot(spot);
  return div("explanation", spillSummary(explanation), plot, loopTable(explanation.loops));
}
