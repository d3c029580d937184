// Small pieces that several views share.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";
import { toast } from "./toasts.js";

export function button(text, onclick, { symbol, kind = "", ...attributes } = {}) {
  const all = { type: "button", onclick: reporting(onclick), ...attributes };
  return h(`button.button.${kind}`, all, symbol && icon(symbol), text);
}

export function iconButton(symbol, label, onclick, attributes = {}) {
  const names = { "aria-label": label, title: label };
  return button(null, onclick, { symbol, kind: "plain", ...names, ...attributes });
}

export const undoButton = (undo) =>
  button("Undo", undo, { symbol: "undo", kind: "brief", disabled: true, "data-repeats": true });

/** Radio buttons. An option is `[value, text, why it is disabled]`. */
export function choice(name, label, options, chosen, onchange = () => {}) {
  const radios = options.map(([value, text, obstacle]) =>
    h(
      "label",
      { title: obstacle || null },
      h("input", {
        type: "radio",
        id: `${name}-${value}`,
        name,
        value,
        checked: value === chosen,
        disabled: Boolean(obstacle),
        onchange: () => onchange(value),
      }),
      h("span", {}, text),
    ),
  );
  return h("div.choice", { role: "radiogroup", "aria-label": label }, radios);
}

export const toolbar = (title, ...tools) => h("div.toolbar", {}, title, h("div.tools", {}, tools));

export const message = (symbol, title, advice, ...actions) =>
  h("div.message", {}, icon(symbol), h("h2", {}, title), h("p", {}, advice), actions);

export const loading = (text) =>
  h("div.message.loading", { role: "status" }, h("div.spinner"), h("p", {}, text));

export function failure(error, retry) {
  const again = button("Try again", retry, { symbol: "refresh" });
  const shown = message("alert", "That did not work", error.message, again);
  shown.setAttribute("role", "alert");
  return shown;
}

/** Fill `place` with what `make` resolves to, and meanwhile or failing that with a message. */
export async function load(place, text, signal, make) {
  fill(place, loading(text));
  try {
    const made = await make();
    if (!signal.aborted) fill(place, made);
  } catch (error) {
    if (!signal.aborted)
      fill(
        place,
        failure(error, () => load(place, text, signal, make)),
      );
  }
}

/** A bar that floats at the foot of the screen, for as long as its view lasts. */
export function dock(label, signal, ...content) {
  const bar = h("div.bar", { role: "group", "aria-label": label }, content);
  document.getElementById("dock").append(bar);
  signal.addEventListener("abort", () => bar.remove());
  return bar;
}

/** `[key, effect]` pairs, as a legend. */
export const keyList = (keys) =>
  h(
    "dl.keys",
    {},
    keys.map(([key, effect]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, effect)]),
  );

/** The action, with any failure of it told to the user. */
export function reporting(action) {
  return async (...given) => {
    try {
      await action(...given);
    } catch (error) {
      if (error.name !== "AbortError") toast(error.message);
    }
  };
}
