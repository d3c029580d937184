// Making elements. Text only ever becomes text nodes, so no name can turn into markup.

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function made(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

/** `h("a.button.primary", { href, onclick }, ...children)` */
export function h(selector, attributes = {}, ...children) {
  const [tag, ...classes] = selector.split(".");
  const all = { class: classes.join(" ") || null, ...attributes };
  return made(document.createElement(tag), all, children);
}

export function svg(tag, attributes = {}, ...children) {
  return made(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/** Whether a key is meant for the page, and not for a text field or an open dialog. */
export const isShortcut = (event) => !event.target.closest("input:not([type=radio]), dialog");

export const ARROWS = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

/** A letter in lower case or a key's name. A key with Ctrl, Cmd or Alt is the browser's, and "". */
export function keyOf({ key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey) return "";
  return key.length === 1 ? key.toLowerCase() : key;
}

export const verdictOfKey = (event) => ({ y: "right", n: "wrong" })[keyOf(event)];

/** For as long as a view lasts, let keys call `actions`. Ctrl-Z is the same as U. */
export function onKeys(actions, signal) {
  const onKey = (event) => {
    const key = (event.ctrlKey || event.metaKey) && event.key === "z" ? "u" : keyOf(event);
    if (isShortcut(event)) actions[key]?.();
  };
  addEventListener("keydown", onKey, { signal });
}
