// One image, large, over the view: its facts, its marks, its descriptors, and a region to choose.

import { ask } from "./api.js";
import { described } from "./described.js";
import { ARROWS, fill, h, verdictOfKey } from "./dom.js";
import { named, parsed } from "./examples.js";
import { facts } from "./facts.js";
import { searchWith } from "./intake.js";
import { button, iconButton, load } from "./parts.js";
import { amend, changed, current, go, goOver, recall, searchLike } from "./route.js";
import { raiseToasts } from "./toasts.js";
import { Viewer } from "./viewer.js";

// An arrow key moves the region by this share of the picture.
const NUDGE = 0.025;
const STEPS = { ArrowLeft: -1, ArrowRight: 1, PageUp: -1, PageDown: 1 };

const body = h("div");
const dialog = h(
  "dialog.detail",
  { "aria-label": "Details", tabindex: -1, oncancel, onkeydown },
  body,
  iconButton("close", "Close", close, { kind: "plain.dismiss" }),
);
let shown = new AbortController();
let opened = {};
document.body.append(dialog);

/**
 * `list` is where the image comes from. All its parts are optional: `step(±1)` gives the neighbour,
 * `verdictOf(image)` and `onMark(image, verdict)` are its marks, and `onClose` takes the keyboard.
 */
export function openDetail(image, list = {}) {
  opened = { image, list };
  goOver(changed({ show: named(image) }));
}

/** After a reload the details open before their list has arrived. This gives them that list. */
export function adoptDetail(find) {
  const wanted = parsed(current().params.get("show"));
  const found = wanted && !opened.list && find(wanted);
  if (!found) return;
  opened = found;
  followAddress(current());
}

/** Call it when a mark has changed. */
export const showVerdict = () => opened.showVerdict?.();

/** Open, change or close the dialog, as the address says. */
export function followAddress({ params, isNewView }) {
  const wanted = parsed(params.get("show"));
  shown.abort();
  if (isNewView) opened = {};
  if (!wanted) {
    dialog.close();
    fill(body);
    opened.list?.onClose?.();
    return (opened = {});
  }
  const { signal } = (shown = new AbortController());
  const content = h("div.content");
  fill(body, content);
  if (!dialog.open) dialog.showModal();
  raiseToasts();
  dialog.focus();
  load(content, "Opening", signal, async () => {
    const image = await ask(`images/${wanted.id}`, { query: { file: wanted.file }, signal });
    // The list knows a hit's score, and in a video its very moment.
    const listed = opened.image?.id === image.id ? opened.image : {};
    const { score, reason, time = image.time } = listed;
    return detailOf({ ...image, score, reason, time, box: wanted.box }, signal);
  });
}

function close() {
  if (recall("isOverView")) return history.back();
  showInstead(null);
}

function showInstead(image) {
  amend({ show: image && named(image) });
  followAddress(current());
}

function oncancel(event) {
  event.preventDefault();
  close();
}

function onkeydown(event) {
  const isOwn = event.defaultPrevented || event.altKey || event.target.matches("video");
  if (isOwn || !STEPS[event.key]) return;
  event.preventDefault();
  turn(STEPS[event.key]);
}

function turn(step) {
  const neighbour = opened.list?.step?.(step);
  if (neighbour) showInstead((opened.image = neighbour));
}

function detailOf(image, signal) {
  const viewer = new Viewer(image, { signal, onBox: showRegion, onFrame: showInstead });
  const { frame } = viewer;
  const actions = h("div.stack");
  const comparison = h("section.descriptors", { "aria-label": "Descriptors" });

  async function search(mode) {
    const moment = await viewer.snapshot();
    if (moment) await searchWith(moment, { mode });
    else go(searchLike({ ...image, box: frame.box }, { mode }));
  }

  function showRegion(region) {
    const what = region ? "this region" : "this image";
    const hint = "Arrow keys move the box, and with Shift they resize it.";
    if (region) viewer.showStill();
    frame.show(region);
    load(comparison, "Describing", signal, () => described({ ...image, box: region }, signal));
    fill(
      actions,
      button(`Find images like ${what}`, () => search(), { symbol: "search", kind: "primary" }),
      button(`Locate ${what} in others`, () => search("locate"), { symbol: "locate" }),
      button(region ? "Use the whole image" : "Select a region", toggleRegion, {
        symbol: "region",
      }),
      h("p.quiet", {}, region ? hint : "Or drag a box on the picture."),
    );
  }

  function toggleRegion() {
    const { width, height } = image;
    const middle = [width >> 2, height >> 2, Math.ceil(width / 2), Math.ceil(height / 2)];
    showRegion(frame.box ? null : middle);
    actions.firstChild.focus();
  }

  function nudge(event) {
    if (!frame.box || !ARROWS[event.key] || event.altKey) return;
    event.preventDefault();
    frame.nudge(...ARROWS[event.key].map((way) => way * NUDGE), { resize: event.shiftKey });
  }

  dialog.addEventListener("keydown", nudge, { signal, capture: true });
  dialog.addEventListener("keydown", (event) => viewer.onKey(event), { signal });
  showRegion(image.box);
  const turner = (name, label, step) =>
    iconButton(name, label, () => turn(step), { kind: `plain.${name}`, "data-repeats": true });
  if (opened.list?.step) {
    viewer.element.append(turner("previous", "Previous", -1), turner("next", "Next", 1));
  }
  const marks = opened.list?.onMark && markButtons(image, opened.list, signal);
  return [viewer.element, h("aside", {}, facts(image, signal), marks, actions, comparison)];
}

function markButtons(image, { verdictOf, onMark }, signal) {
  if (verdictOf(image) === "example") return null;
  const mark = (verdict, text, symbol) =>
    button(text, () => onMark(image, verdict), { symbol, kind: verdict });
  const buttons = {
    right: mark("right", "Right", "right"),
    wrong: mark("wrong", "Wrong", "close"),
  };
  const onKey = (event) => buttons[verdictOfKey(event)]?.click();
  const element = h("div.pair.verdicts", {}, Object.values(buttons));
  opened.showVerdict = () => {
    const verdict = (element.dataset.verdict = verdictOf(image) ?? "");
    for (const name in buttons) buttons[name].ariaPressed = String(name === verdict);
  };
  showVerdict();
  dialog.addEventListener("keydown", onKey, { signal });
  return element;
}
