// The bar that follows an update. It stays to say what was found, so the page does not jump.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { iconButton } from "./parts.js";
import { onRoute } from "./route.js";
import { onStatus, refreshStatus, status } from "./status.js";
import { count, number } from "./words.js";

/** By stage, what to say of `done` and `total`. */
const STAGES = {
  "": () => "Starting",
  "Waiting for another update": () => "Waiting for another update",
  Listing: (done) => `Looking for images${done ? `: ${number(done)} so far` : ""}`,
  Describing: (done, total) =>
    done ? `Indexing ${number(done)} of ${count(total, "file")}` : "Preparing to index",
  "Downloading the model (MB)": (done, total) =>
    `Downloading the model: ${number(done)} of ${number(total)} MB`,
  "Adding words": (done, total) => `Adding words: ${number(done)} of ${count(total, "image")}`,
};
const notice = document.getElementById("notice");
let followed;

/** Resolves once the update has started, to its number. */
export async function update(options = {}) {
  const started = await ask("update", { body: options });
  followed = started.number;
  await refreshStatus();
  return started.number;
}

export function followUpdates() {
  onStatus(show);
  onRoute(({ isNewView }) => isNewView && dismiss());
  show();
}

function dismiss() {
  followed = undefined;
  show();
}

function show() {
  const { running, error, report } = status.indexing;
  if (running) followed = status.indexing.number;
  let line = null;
  if (running) line = progress(status.indexing);
  else if (error) line = h("p.trouble", {}, error);
  else if (report && followed === status.indexing.number) line = outcome(report);
  if (running || notice.textContent !== (line?.textContent ?? "")) fill(notice, line);
}

function progress({ stage, done, total }) {
  const amount = total && done ? { max: total, value: done } : {};
  return h(
    "p",
    { "aria-live": "off" },
    h("progress", { ...amount, "aria-label": "Indexing" }),
    h("strong", {}, STAGES[stage]?.(done, total) ?? "Finishing the index"),
    status.images > 0 && h("span", {}, "You can search already."),
  );
}

function outcome({ added, changed, moved, removed, offline, failed, skipped }) {
  const listed = (counts) =>
    Object.entries(counts).flatMap(([what, files]) => (files ? `${number(files)} ${what}` : []));
  const news = listed({ added, changed, moved, removed }).join(", ") || "nothing has changed";
  const rest = listed({ offline, unreadable: failed, "skipped as not images": skipped });
  const text = `Scanned: ${[news, ...rest].join("; ")}.`;
  return h("p", {}, h("strong", {}, text), iconButton("close", "Dismiss", dismiss));
}
