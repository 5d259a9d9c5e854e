// The details of one kernel.

const TITLE_ROOM = 140;

const kernelTitle = (name) => tellApart([displayName(name)], TITLE_ROOM)[0];

// Each can be scrolled, since it may fill many screens.
function spellingsOf({ mangled, demangled, variant }) {
  const whole = (text) => element("code", { className: "whole" }, text);
  return {
    Name: whole(demangled),
    "Mangled name": mangled !== demangled && whole(mangled),
    Variant: variant && whole(variant),
  };
}

function figureCards(kernel) {
  const cards = FIGURES.map(({ id, title, tone = "" }) => {
    const className = kernels[id][kernel] ? tone : "quiet";
    return div("", element("dt", {}, title), element("dd", { className }, figureText(kernel, id)));
  });
  return element("dl", { className: "cards" }, ...cards);
}

function showKernel(kernel) {
  const limiter = LIMITERS.find(({ id }) => id === kernels.limited_by[kernel]);
  const facts = factList({
    GPU: targetOf(kernel).name,
    "Waves limited by": limiter?.label,
    "Wavefront size": kernels.wavefront_size[kernel],
    "Largest workgroup": kernels.max_workgroup_size[kernel],
    "LDS added at launch": kernels.occupancy_is_upper_bound[kernel]
      ? "not known"
      : kernels.launch_lds[kernel],
    Stack: kernels.dynamic_stack[kernel] && "dynamic, on top of the scratch",
    ...spellingsOf(nameOf(kernel)),
    File: files[fileOf(kernel)],
    Image: images.uri[kernels.image[kernel]],
  });
  const explanation = hotSpots.has(kernel) && explanationOf(hotSpots.get(kernel));
  openDialog(kernelTitle(nameOf(kernel)), figureCards(kernel), explanation, facts);
}
