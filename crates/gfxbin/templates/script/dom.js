// Making elements. Text from a binary reaches the page only through `element`, as a text node.

const byId = (id) => document.getElementById(id);

// Children that are null or false are left out.
function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children.filter((child) => child != null && child !== false));
  return node;
}

const span = (className, ...children) => element("span", { className }, ...children);
const div = (className, ...children) => element("div", { className }, ...children);
const paragraph = (className, ...children) => element("p", { className }, ...children);
const headerCell = (scope, className, ...children) =>
  element("th", { scope, className }, ...children);

const button = (properties, ...children) =>
  element("button", { type: "button", ...properties }, ...children);

// An entry of a legend. `tone` is a class that sets a colour.
const swatch = (tone, ...label) => span("key", element("i", { className: tone }), ...label);

const badge = ({ word, tone }) => span(`badge ${tone}`, word);

const percent = (share) => `${100 * share}%`;

// Fills `parent` anew, and leaves the focus on the child that has the place of the focused one.
function refill(parent, children) {
  const focused = [...parent.children].indexOf(document.activeElement);
  parent.replaceChildren(...children);
  parent.children[focused]?.focus();
}

function goTo(section) {
  const heading = section.querySelector("h2");
  heading.tabIndex = -1;
  heading.focus({ preventScroll: true });
  section.scrollIntoView();
}
