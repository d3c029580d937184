// The state of the index, kept current.

import { askForAddress } from "./access.js";
import { ask } from "./api.js";
import { warn } from "./toasts.js";

export const BUSY_MS = 700;
const IDLE_MS = 4000;
const changes = new EventTarget();
let timer;
let asked = 0;
let known = 0;
let isLocked = false;

export let status;

/** Whether images are still being added, as opposed to being checked or given words. */
export const isFilling = () => status.indexing.running && !status.complete;

/** A category's name, or what it has been renamed to. */
export const presentName = (name) =>
  Object.hasOwn(status.renamed, name) ? status.renamed[name] : name;

export function onStatus(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

/** Call `listener` when files may have come, gone or changed. */
export function onImages(listener, signal) {
  const summary = ({ images, offline, failed, complete, indexing }) =>
    [images, offline, failed, complete, indexing.running, indexing.number].join();
  let last = summary(status);
  onStatus(() => {
    if (last !== (last = summary(status))) listener();
  }, signal);
}

/** Resolves once the status meets a condition. */
export function until(condition, signal) {
  return new Promise((resolve) => {
    const check = () => status && condition() && resolve();
    onStatus(check, signal);
    check();
  });
}

export async function refreshStatus() {
  const mine = ++asked;
  try {
    const fresh = await ask("status");
    if (mine > known) [status, known] = [fresh, mine];
    warn("status");
    changes.dispatchEvent(new Event("change"));
  } catch (error) {
    if (error.status !== 401) warn("status", error.message);
    else if (!isLocked) {
      isLocked = true;
      warn("status");
      askForAddress();
    }
  }
  clearTimeout(timer);
  const whenInSight = () => isLocked || requestAnimationFrame(refreshStatus);
  timer = setTimeout(whenInSight, status?.indexing.running || status?.working ? BUSY_MS : IDLE_MS);
}
