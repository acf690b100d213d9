// Building elements. Children that are strings become text nodes, so nobody's text is ever parsed as markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.flat());
  return node;
}

const element = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

const shape = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const smallButton = (text, label, onclick) =>
  element("button", { type: "button", class: "small", "aria-label": label, onclick }, text);

const byText = new Intl.Collator("en", { numeric: true }).compare;

function formatValue(value) {
  if (typeof value === "boolean") return value ? "yes" : "no";
  if (typeof value !== "number") return value ?? "";
  const size = Math.abs(value);
  if (size && (size < 1e-3 || size >= 1e12)) return value.toExponential(1);
  return value.toLocaleString("en", size >= 100 ? { maximumFractionDigits: 1 } : { maximumSignificantDigits: 3 });
}

const tip = document.body.appendChild(element("div", { class: "tip", hidden: "" }));

/** Show `text` beside the pointer, or nothing if there is none. */
function showTip(event, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${event.clientY + 14}px`;
}
