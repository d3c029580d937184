// Views that need every image, such as the duplicates. They wait for the index, and show progress.

import { fill, h } from "../dom.js";
import { button, load } from "../parts.js";
import { BUSY_MS, isFilling, onImages, onStatus, refreshStatus, status, until } from "../status.js";
import { number } from "../words.js";

/**
 * Fill `place` with what `make` resolves to, and call `onShown`.
 * When the images change, a place that shows only a
 * message is filled again. Any other stays as it is, and `summary` offers to fill it again.
 */
export function loadOverview({ place, summary, text, signal, onShown }, make) {
  const progress = h("span");
  let loading = new AbortController();
  let shown;
  const images = () => [status.images, status.offline, lastChange()].join();

  function showProgress() {
    const { stage, done, total } = (isFilling() ? status.indexing : status.working) ?? {};
    const amount = total ? ` ${stage}: ${number(done)} of ${number(total)}.` : "";
    fill(progress, isFilling() ? "Waiting for the images to be indexed." : text, amount);
  }

  function start() {
    loading.abort();
    const either = AbortSignal.any([signal, (loading = new AbortController()).signal]);
    shown = undefined;
    fill(summary);
    showProgress();
    load(place, progress, either, async () => {
      await until(() => !isFilling(), either);
      const slow = setTimeout(refreshStatus, BUSY_MS);
      shown = images();
      const made = await make(either).finally(() => clearTimeout(slow));
      setTimeout(() => either.aborted || onShown());
      return made;
    });
  }

  onStatus(showProgress, signal);
  onImages(() => {
    if (!shown || shown === images()) return;
    if (place.querySelector(":scope > .message")) return start();
    fill(summary, "The index has changed.", button("Look again", start, { kind: "link" }));
  }, signal);
  start();
}

let changing = 0;

/** The number of the latest update that found anything. */
function lastChange() {
  const { added, changed, moved, removed } = status.indexing.report ?? {};
  if (added || changed || moved || removed) changing = status.indexing.number;
  return changing;
}
