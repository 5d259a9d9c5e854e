// Draws each section, and the buttons that lead to them.

function drawContents() {
  const link = (section) =>
    button({ onclick: () => goTo(section) }, section.querySelector("h2").textContent);
  byId("contents").append(...[...document.querySelectorAll("section:not([hidden])")].map(link));
}

document.querySelector("main").hidden = allImages.length === 0 && !changes;
drawChanges();
drawSupport();
drawGpuTotals();
drawTreemap();
drawPlaceTotals();
drawHotSpots();
drawKernels();
drawContents();
document.body.dataset.readyMs = Math.round(performance.now());
