// The matrix of files and GPUs. Whichever there are more of runs down the page.
function drawCoverage(limit) {
  const bytes = files.map(() => new Map());
  images.size.forEach((size, image) => {
    const [held, target] = [bytes[images.file[image]], images.target[image]];
    held.set(target, (held.get(target) ?? 0) + size);
  });
  const fileAxis = files.map((file, index) => ({ index, label: baseName(file), title: file }));
  const targetAxis = sortedTargets.map((index) => ({ index, label: targets[index].name, title: "" }));
  const filesGoDown = files.length > targets.length;
  const [down, across] = filesGoDown ? [fileAxis, targetAxis] : [targetAxis, fileAxis];

  const cell = (row, column) => {
    const [file, target] = filesGoDown ? [row, column] : [column, row];
    const held = bytes[file.index].get(target.index);
    return held == null
      ? element("td", { className: "number" }, "–")
      : element("td", { className: "number has" }, size(held));
  };
  const heading = ({ label, title }) => element("th", { className: "number", title }, label);
  const line = (row) =>
    element("tr", {}, element("td", { className: "name", title: row.title }, row.label),
      ...across.map((column) => cell(row, column)));
  byId("coverage").replaceChildren(
    element("thead", {}, element("tr", {}, element("th", {}, filesGoDown ? "File" : "GPU"), ...across.map(heading))),
    element("tbody", {}, ...down.slice(0, limit).map(line)),
  );
  Object.assign(byId("all-files"), {
    hidden: down.length <= limit,
    textContent: `Show all ${number(down.length)} rows`,
    onclick: () => drawCoverage(Infinity),
  });
}
drawCoverage(100);
