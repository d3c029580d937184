// The review of duplicates: groups of files that show one picture, and the space that they take.

import { fill, h, keyOf, onKeys } from "../dom.js";
import { exportButton } from "../export.js";
import { scopeButtons } from "../filters.js";
import { button, choice, keyList, message, reporting, toolbar, undoButton } from "../parts.js";
import { changed, current, go } from "../route.js";
import { status } from "../status.js";
import { bytes, count } from "../words.js";
import { gradually } from "./gradually.js";
import { GroupCard, inReviewOrder } from "./group.js";
import { loadOverview } from "./overview.js";
import { Review } from "./review.js";
import { confirmTrash, sizeOf } from "./trash.js";

const LISTS = [
  ["", "One picture"],
  ["similar", "Similar shots"],
];
const KEYS = [
  ["Arrows", "Move"],
  ["Enter", "Compare"],
  ["K", "Keep this"],
  ["N", "Not a duplicate"],
  ["T", "Trash the group's spares"],
  ["U", "Undo"],
];

export default function duplicates({ root, params, signal }) {
  const [summary, place] = [h("p"), h("div", { onkeydown: move })];
  const trashAll = button("Trash all spares", () => confirmTrash(review, review.groups), {
    symbol: "trash",
    kind: "primary",
    disabled: true,
  });
  const undo = reporting(async () => {
    const image = await review?.undo();
    place.querySelector(`[data-file="${image?.file}"] .picture`)?.focus();
  });
  const undoer = undoButton(undo);
  let review;
  let cards = [];

  function show() {
    const spares = review.sparesOf(review.groups);
    const space = `${bytes(sizeOf(spares))} can be freed, in ${count(spares.length, "spare")}`;
    fill(summary, count(review.groups.length, "group"), spares.length > 0 && h("span", {}, space));
    place.ariaBusy = String(review.isBusy);
    trashAll.disabled = !spares.length;
    undoer.disabled = !review.canUndo;
    for (const card of cards) card.show();
  }

  function cardOf(group) {
    cards.push(new GroupCard(group, review));
    return cards.at(-1).element;
  }

  async function find(signal) {
    const found = new Review(current().params, signal, show);
    if (status.images) await found.start();
    [review, cards] = [found, []];
    show();
    if (!review.groups.length)
      return message("copies", "No duplicates", "Each picture is here once.");
    return gradually(h("div.groups"), inReviewOrder(review.groups), cardOf);
  }

  function onShown() {
    if (document.activeElement !== document.body) return;
    place.querySelector(".picture")?.focus({ preventScroll: true });
  }

  function exported() {
    const results = inReviewOrder(review?.remaining ?? []);
    const rows = results.flatMap(({ kind, reason, images }, place) =>
      images.map((image, rank) => ({ ...image, group: place + 1, kind, reason, best: !rank })),
    );
    return { results, rows };
  }

  const title = h("div", {}, h("h1", {}, "Duplicates"), summary);
  const showKind = (kind) => go(changed({ kind: kind || null }));
  const lists = choice("kind", "Show", LISTS, params.get("kind") ?? "", showKind);
  fill(
    root,
    toolbar(title, undoer, scopeButtons(params), exportButton("duplicates", exported), trashAll),
    h("div.under", {}, lists, keyList(KEYS)),
    place,
  );
  onKeys({ u: undo }, signal);
  const text = "Comparing the images. A large collection takes minutes.";
  loadOverview({ place, summary, text, signal, onShown }, find);
}

/** Left and right go from file to file, and up and down from group to group. */
function move(event) {
  const [selector, step] =
    {
      ArrowLeft: [".file", -1],
      ArrowRight: [".file", 1],
      ArrowUp: [".group", -1],
      ArrowDown: [".group", 1],
    }[keyOf(event)] ?? [];
  if (!step) return;
  const all = [...event.currentTarget.querySelectorAll(selector)];
  const next = all[all.indexOf(event.target.closest(selector)) + step];
  event.preventDefault();
  next?.querySelector(".picture").focus({ preventScroll: true });
  next?.scrollIntoView({ block: "nearest" });
}
