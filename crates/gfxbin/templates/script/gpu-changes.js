// The GPUs that were lost or gained since the baseline.

const MOST_NAMED_FILES = 3;

function fateOf({ change, is_lost, replaced_by }) {
  if (change === "added") return { word: "Added", tone: "good" };
  if (is_lost) return { word: replaced_by.length ? "Partly lost" : "Lost", tone: "bad" };
  return { word: replaced_by.length ? "Replaced" : "Removed", tone: "quiet" };
}

// One line for all GPUs with the same fate.
function gpuChangeLine(alike) {
  const describe = (same) => {
    const heirs = same[0].replaced_by.map((heir) => targets[heir].name);
    const own = same.filter((it) => it.file != null).map((it) => briefPath(files[it.file]));
    const where = own.length > MOST_NAMED_FILES ? plural(own.length, "file") : list(own);
    return (
      targets[same[0].target].name +
      (where && ` in ${where}`) +
      (heirs.length ? ` → ${heirs.join(" + ")}` : "")
    );
  };
  const gpus = groupsOf(alike, (it) => it.target).map(describe);
  const total = sum(alike, (it) => it.kernels);
  const count = span("quiet", ` with ${plural(total, "kernel")}`);
  return element("li", {}, badge(fateOf(alike[0])), " ", gpus.join(", "), count);
}

function drawGpuChanges() {
  const byFate = groupsOf(changes.targets, (change) => fateOf(change).word);
  byId("gpu-changes").append(...byFate.map(gpuChangeLine));
}
