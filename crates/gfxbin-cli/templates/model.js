// The data is in columns: `kernels.vgprs[k]` is a figure of kernel k, and `kernels.image[k]` an
// index into `images`. Text from a binary reaches the page only through `element`, as text.
const { files, targets, names, templates, limiters, images, kernels } = JSON.parse(
  document.getElementById("data").textContent,
);
const fileOf = (k) => images.file[kernels.image[k]];
const targetOf = (k) => images.target[kernels.image[k]];
const spillsOf = (k) => kernels.vgpr_spills[k] + kernels.sgpr_spills[k];

const byId = (id) => document.getElementById(id);
const collator = new Intl.Collator("en", { numeric: true });
const sortedTargets = [...targets.keys()].sort((a, b) => targets[a].rank - targets[b].rank);
const number = (value) => (value == null ? "–" : value.toLocaleString("en"));
const baseName = (file) => file.split(/[/\\!]/).pop();

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(bytes, 1)) / 10));
  const unit = ["B", "KiB", "MiB", "GiB", "TiB"][power];
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${unit}`;
}

function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}
