// The one dialog. The browser keeps the focus in it, closes it at Escape, and gives the focus back.

// A notebook's frame would block a form that does this.
byId("close").onclick = () => byId("details").close();

function openDialog(title, ...contents) {
  byId("details-title").replaceChildren(...breakable(title));
  byId("details-body").replaceChildren(...contents.filter(Boolean));
  byId("details").showModal();
  byId("details").scrollTop = 0;
}

// Terms with their texts. Those with none are left out.
function factList(facts) {
  const known = Object.entries(facts).filter(([, fact]) => fact);
  const entry = ([term, fact]) => [element("dt", {}, term), element("dd", {}, fact)];
  return element("dl", { className: "facts" }, ...known.flatMap(entry));
}
