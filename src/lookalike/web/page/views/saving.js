// Sends changes in the order in which they were made, and says so when one is late or has failed.
// They go on being sent if their view is left.

import { PATIENCE_MS } from "../api.js";
import { button } from "../parts.js";
import { warn } from "../toasts.js";
import { count } from "../words.js";

let queue = Promise.resolve();
let waiting = 0;
let failed = 0;

/** Resolves to whether `send` succeeded. */
export function save(send) {
  const late = setTimeout(warnOfDelay, PATIENCE_MS);
  waiting++;
  queue = queue.then(send).then(() => true, warnOfFailure);
  return queue.finally(() => {
    clearTimeout(late);
    if (!--waiting) warn("late");
  });
}

function warnOfDelay() {
  warn("late", `${count(waiting, "mark")} not saved yet: Lookalike is not answering.`);
}

function warnOfFailure(error) {
  const dismiss = () => {
    failed = 0;
    warn("failed");
  };
  const text = `${count(++failed, "mark")} could not be saved. ${error.message} `;
  warn("failed", text, button("Dismiss", dismiss, { kind: "link" }));
  return false;
}

addEventListener("beforeunload", (event) => waiting && event.preventDefault());
