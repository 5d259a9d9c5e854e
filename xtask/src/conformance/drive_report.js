// Uses the report of ggml and of one hostile file as a person would, and leaves the outcome in the page.
const $ = (selector) => document.querySelector(selector);
const firstRow = () => [...$("#kernels tbody tr").cells].map((cell) => cell.textContent);
function expect(what, holds) {
  if (!holds) throw new Error(`expected ${what}`);
}

try {
  expect("every kernel", $("#position").value === "1 to 50 of 21,553");
  expect("the worst spills first, marked", $("#kernels tbody tr .bad"));
  [...document.querySelectorAll("#kernels th button")].find((b) => b.textContent === "VGPRs").click();
  expect("the most VGPRs first", firstRow()[3] === "512");

  $("#search").value = "IMG SRC";
  $("#search").dispatchEvent(new Event("input", { bubbles: true }));
  expect("one match", $("#position").value === "1 to 1 of 1");
  $("#kernels tbody button").click();
  expect("the name as text", $("#details h2").textContent === "<\/script><img src=x>");
  expect("no element from a name", !$("img"));
  $("#details").close();

  const largestTile = () => $('#treemap button:enabled:not([title*=" others: "])');
  for (let level = 0; level < 4; level++) largestTile().click();
  expect("the treemap to lead to a kernel", $("#details").open);
  document.body.dataset.outcome = "ok";
} catch (error) {
  document.body.dataset.outcome = error.message;
}
