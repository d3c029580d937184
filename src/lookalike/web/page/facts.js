// What is known of an image's file, and the ways to reach that file.

import { ask, send } from "./api.js";
import { fill, h } from "./dom.js";
import { isIndexed } from "./examples.js";
import { update } from "./notice.js";
import { button } from "./parts.js";
import { changed, goInstead, searchLike } from "./route.js";
import { status, until } from "./status.js";
import { toast } from "./toasts.js";
import { bytes, dimensions } from "./words.js";

export function facts(image, signal) {
  const score = image.score !== undefined && `score ${image.score.toFixed(2)}`;
  const figures = [`${dimensions(image)} pixels`, bytes(image.size), score];
  const path = h("p.path", {}, image.folder);
  const reveal = () => send(`images/${image.id}/reveal`, { query: { file: image.file }, body: {} });
  return h(
    "div.facts",
    {},
    h("h2", {}, image.name),
    isIndexed(image) && path,
    h("p", {}, figures.filter(Boolean).join(" · ")),
    image.taken && h("p", {}, `Taken ${image.taken.slice(0, 16).replace("T", " ")}`),
    image.reason && h("p", {}, image.reason),
    image.offline &&
      h("p.trouble", {}, "Offline. This is its thumbnail; connect its disk to see more."),
    staleHint(image, signal),
    isIndexed(image) &&
      h(
        "div.links",
        {},
        button("Copy the path", () => copy(image.path, path), { kind: "link" }),
        status.can_reveal && !image.offline && button("Show in folder", reveal, { kind: "link" }),
      ),
  );
}

/** A page that comes from another machine may not use the clipboard, so there the user copies. */
async function copy(text, place) {
  if (navigator.clipboard) await navigator.clipboard.writeText(text);
  else getSelection().selectAllChildren(Object.assign(place, { textContent: text }));
  toast(navigator.clipboard ? "The path is copied." : "The path is selected. Copy it with Ctrl-C.");
}

/** Says so, if the file no longer holds the picture that was indexed. */
export function staleHint(image, signal) {
  const place = h("p.trouble");
  const { id, file } = image;

  async function rescan(successor) {
    const number = await update();
    await until(() => status.indexing.number >= number && !status.indexing.running, signal);
    goInstead(successor ? searchLike({ id: successor, file }) : changed({}));
  }

  function show({ exists, replaced_by: successor }) {
    if (exists && !successor) return;
    const what = successor ? "has changed" : "has been moved or deleted";
    const action = button("Rescan", () => rescan(successor), { kind: "link" });
    fill(place, `This file ${what} since it was indexed. `, action);
  }

  if (isIndexed(image) && !image.offline) {
    ask(`images/${id}/state`, { query: { file }, signal }).then(show, () => place.remove());
  }
  return place;
}
