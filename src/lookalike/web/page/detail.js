// One image, large, over the view: its facts, its descriptors, and a region to choose on it.

import { ask, pictureOf } from "./api.js";
import { charts } from "./charts.js";
import { fill, h } from "./dom.js";
import { isIndexed, parsed, written } from "./examples.js";
import { Frame } from "./frame.js";
import { button, iconButton, load } from "./parts.js";
import { amend, changed, current, go, recall, searchFor } from "./route.js";
import { bytes, dimensions } from "./words.js";

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
// An arrow key moves the region by this share of the picture.
const NUDGE = 0.025;

const dialog = h("dialog.detail", { "aria-label": "Details", tabindex: -1, oncancel, onkeydown });
let shown = new AbortController();
let opened = {};
document.body.append(dialog);

/** `step(±1)` gives the image's neighbour in its list, if there is one. */
export function openDetail(image, step) {
  opened = { image, step };
  go(changed({ show: written(image) }), { isOverView: true, top: recall("top") });
}

/** Open, change or close the dialog, as the address says. */
export function followAddress(params) {
  const wanted = parsed(params.get("show"));
  shown.abort();
  if (!wanted) return dialog.close();
  const { signal } = (shown = new AbortController());
  if (opened.image?.id !== wanted.id) opened = {};
  const content = h("div.content");
  fill(dialog, content, iconButton("close", "Close", close, { kind: "plain.dismiss" }));
  if (!dialog.open) dialog.showModal();
  dialog.focus();
  load(content, "Opening", signal, async () => {
    // Identical files share an id, so the list knows better which path was meant.
    const image = { ...(await ask(`images/${wanted.id}`, { signal })), ...opened.image };
    return detailOf(image, wanted.box, signal);
  });
}

function close() {
  if (recall("isOverView")) return history.back();
  amend(changed({}));
  followAddress(current().params);
}

function oncancel(event) {
  event.preventDefault();
  close();
}

function onkeydown(event) {
  const step = ARROWS[event.key]?.[0];
  if (step && !event.defaultPrevented && !event.altKey) turn(step);
}

function turn(step) {
  const neighbour = opened.step?.(step);
  if (!neighbour) return;
  opened.image = neighbour;
  amend(changed({ show: written(neighbour) }));
  followAddress(current().params);
}

function detailOf(image, box, signal) {
  const frame = new Frame(image, box).onDrag(showRegion, { touch: true });
  if (!image.offline)
    frame.outline.before(
      h("img", { src: pictureOf(image.id), alt: image.name, draggable: "false" }),
    );
  const actions = h("div.stack");
  const comparison = h("section.descriptors", { "aria-label": "Descriptors" });
  const search = (mode) => go(searchFor({ like: written({ id: image.id, box: frame.box }), mode }));

  function showRegion(region) {
    const what = region ? "this region" : "this image";
    frame.show(region);
    load(comparison, "Describing", signal, () => compare({ ...image, box: region }, signal));
    fill(
      actions,
      button(`Find images like ${what}`, () => search(), { symbol: "search", kind: "primary" }),
      button(`Locate ${what} in others`, () => search("locate"), { symbol: "locate" }),
      button(region ? "Use the whole image" : "Select a region", toggleRegion, {
        symbol: "region",
      }),
      h(
        "p.quiet",
        {},
        region
          ? "Arrow keys move the box, and with Shift they resize it."
          : "Or drag a box on the picture.",
      ),
    );
  }

  function toggleRegion() {
    const { width, height } = image;
    const middle = [width >> 2, height >> 2, Math.ceil(width / 2), Math.ceil(height / 2)];
    isChoosing = !frame.box;
    showRegion(isChoosing ? middle : null);
    actions.firstChild.focus();
  }

  // The box of a hit leaves the arrow keys to turn the page. One that the user made takes them.
  let isChoosing = false;
  frame.element.addEventListener("pointerdown", () => (isChoosing = true));
  dialog.addEventListener("keydown", nudge, { signal, capture: true });

  function nudge(event) {
    if (!isChoosing || !frame.box || !ARROWS[event.key]) return;
    event.preventDefault();
    frame.nudge(...ARROWS[event.key].map((way) => way * NUDGE), { resize: event.shiftKey });
  }

  showRegion(box);
  const turners = opened.step && [
    iconButton("previous", "Previous", () => turn(-1), { kind: "plain.previous" }),
    iconButton("next", "Next", () => turn(1), { kind: "plain.next" }),
  ];
  return [
    h("div.viewer", {}, h("div.stage", {}, frame.element), turners),
    h("aside", {}, facts(image), actions, comparison),
  ];
}

function facts(image) {
  const score = image.score !== undefined && `score ${image.score.toFixed(2)}`;
  return h(
    "div.facts",
    {},
    h("h2", {}, image.name),
    isIndexed(image) && h("p.path", {}, image.folder),
    h(
      "p",
      {},
      [`${dimensions(image)} pixels`, bytes(image.size), score].filter(Boolean).join(" · "),
    ),
    image.offline &&
      h("p.trouble", {}, "Offline. This is its thumbnail; connect its disk to see more."),
  );
}

/** The image's descriptors, beside those of the search's example if there is one. */
async function compare(image, signal) {
  const query = parsed(current().params.get("like"));
  const columns = [[image.box ? "This region" : "This image", image]];
  if (query && written(query) !== written(image)) {
    columns.push(["Query", { ...(await ask(`images/${query.id}`, { signal })), ...query }]);
  }
  const described = await Promise.all(
    columns.map(([, { id, box }]) => ask(`images/${id}/descriptors`, { query: { box }, signal })),
  );
  const headings = columns.map(([title, each]) =>
    h("div", {}, h("h3", {}, title), columns[1] && h("div.stage", {}, new Frame(each).element)),
  );
  return [h("div.pair", {}, headings), charts(described)];
}
