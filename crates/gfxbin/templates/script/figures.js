// A kernel's figures, and their colours. A colour means one thing on the whole page: red is a vector
// spill or a loss, amber a scalar spill or a doubt, green a gain, and blue is VGPRs.

// `id` is the key in `gfxbin kernels --json`, and `worse` the sign of a change that does harm.
const FIGURES = [
  {
    id: "vgpr_spills",
    title: "VGPR spills",
    about: "Vector registers spilled to memory",
    worse: 1,
    tone: "bad",
  },
  {
    id: "sgpr_spills",
    title: "SGPR spills",
    about: "Scalar registers spilled to lanes",
    worse: 1,
    tone: "warn",
  },
  { id: "scratch", title: "Scratch", about: "Bytes for each work-item", worse: 1 },
  {
    id: "occupancy",
    title: "Waves",
    about: "Occupancy, in waves per SIMD. ≤ marks a launch that adds an unknown amount of LDS",
    worse: -1,
  },
  { id: "vgprs", title: "VGPRs" },
  { id: "agprs", title: "AGPRs" },
  { id: "sgprs", title: "SGPRs" },
  { id: "lds", title: "LDS", about: "Bytes for each workgroup" },
  { id: "code_size", title: "Code", about: "Bytes of instructions" },
];

// Only the details have room for these.
const OTHER_FIGURES = [
  { id: "wavefront_size", title: "Wavefront size" },
  { id: "max_workgroup_size", title: "Largest workgroup" },
  { id: "launch_lds", title: "LDS added at launch" },
  { id: "dynamic_stack", title: "Dynamic stack", worse: 1 },
];

const LIMITERS = [
  { id: "vgprs", label: "VGPRs", tone: "by-vgprs" },
  { id: "sgprs", label: "SGPRs", tone: "by-sgprs" },
  { id: "lds", label: "LDS", tone: "by-lds" },
  { id: "workgroup_size", label: "workgroup size", tone: "by-workgroup" },
  { id: "hardware", label: "the hardware", tone: "neutral" },
];

const SPILL_KINDS = [
  { id: "vector", label: "spills VGPRs", tone: "bad" },
  { id: "scalar", label: "spills only SGPRs", tone: "warn" },
  { id: "none", label: "no spills", tone: "neutral" },
];

// An occupancy is only a bound if the launch adds LDS in an amount that is not known.
function figureText(kernel, id) {
  const isBound = id === "occupancy" && kernels.occupancy_is_upper_bound[kernel];
  return (isBound ? "≤" : "") + number(kernels[id][kernel]);
}

function figureColumn({ id, worse, ...figure }) {
  return countColumn({
    id,
    ...figure,
    order: worse === -1 ? 1 : -1,
    valueOf: (kernel) => kernels[id][kernel],
    cell: (kernel) => figureText(kernel, id),
  });
}
