// The state of the index, kept current, and the notice that shows it.

import { ask } from "./api.js";
import { fill, h } from "./dom.js";
import { count, number } from "./words.js";

const BUSY_MS = 700;
const IDLE_MS = 4000;
const changes = new EventTarget();
const notice = document.getElementById("notice");
let timer;

export let status;

export function onStatus(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/** Call `listener` when images have come or gone, or an update has ended. */
export function onImages(listener, signal) {
  const summary = () => [status.images, status.offline, status.indexing.running].join();
  let last = summary();
  onStatus(() => {
    if (last !== (last = summary())) listener();
  }, signal);
}

/** Resolves once the status is known. */
export function followStatus() {
  return new Promise((resolve) => {
    onStatus(resolve);
    refreshStatus();
  });
}

export async function refreshStatus() {
  try {
    status = await ask("status");
    showNotice(status.indexing);
    changes.dispatchEvent(new Event("change"));
  } catch (error) {
    fill(notice, h("p.trouble", {}, error.message));
  }
  clearTimeout(timer);
  const whenInSight = () => requestAnimationFrame(refreshStatus);
  timer = setTimeout(whenInSight, status?.indexing.running ? BUSY_MS : IDLE_MS);
}

export async function rescan() {
  await ask("update", { body: {} });
  await refreshStatus();
}

function showNotice({ running, done, total, error }) {
  if (!running) return fill(notice, error && h("p.trouble", {}, error));
  let text = `Indexing ${number(done)} of ${count(total ?? 0, "file")}`;
  if (total === null) text = `Looking for images${done ? `: ${number(done)} so far` : ""}`;
  else if (!total) text = "Finishing the index";
  else if (!done) text = `Preparing to index ${count(total, "file")}`;
  const amount = total && done ? { max: total, value: done } : {};
  fill(
    notice,
    h(
      "p",
      { "aria-live": "off" },
      h("progress", { ...amount, "aria-label": "Indexing" }),
      h("strong", {}, text),
      status.images > 0 && h("span", {}, "You can search already."),
    ),
  );
}
