// Messages that float over everything, so that none moves the page or hides behind a dialog.

import { h } from "./dom.js";

const TOAST_MS = 6000;
const place = document.getElementById("toast");
const shown = new Map();
let timer;

/** Show a message until its `topic` gets another, or none. */
export function warn(topic, ...content) {
  const message = h("p", {}, content);
  if (shown.get(topic)?.textContent === message.textContent) return;
  shown.get(topic)?.remove();
  shown.set(topic, message);
  raiseToasts();
  if (message.textContent) place.append(message);
}

export function toast(text) {
  warn("toast", text);
  clearTimeout(timer);
  timer = setTimeout(warn, TOAST_MS, "toast");
}

/** An open dialog covers all but its own children. */
export function raiseToasts() {
  const top = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document.body;
  if (place.parentElement !== top) top.append(place);
}

addEventListener("close", raiseToasts, true);
