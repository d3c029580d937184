// The files that could not be read, and why.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { failure, loading, message, toolbar } from "../parts.js";
import { isFilling, onImages } from "../status.js";
import { count } from "../words.js";
import { gradually } from "./gradually.js";

export default function failures({ root, signal }) {
  const [summary, place] = [h("p"), h("div")];
  let asked = 0;
  let shown;

  async function refresh() {
    const mine = ++asked;
    const wasFilling = isFilling();
    try {
      const found = await ask("failures", { signal });
      const list = JSON.stringify([found, !found.length && wasFilling]);
      if (mine !== asked || shown === (shown = list)) return;
      const advice = found.length > 0 && h("span", {}, "Repair or replace them, then rescan");
      fill(summary, count(found.length, "file"), advice);
      fill(place, found.length ? failureList(found) : none(wasFilling));
    } catch (error) {
      shown = null;
      fill(place, failure(error, refresh));
    }
  }

  const title = h("div", {}, h("h1", {}, "Files that could not be read"), summary);
  fill(
    root,
    toolbar(
      title,
      exportButton("failures", () => ({ path: "failures" })),
    ),
    place,
  );
  onImages(refresh, signal);
  refresh();
}

export const failureList = (failures) => gradually(h("ul.failures"), failures, row);

const none = (isEarly) =>
  isEarly
    ? loading("None so far. The images are still being indexed.")
    : message("right", "Nothing failed", "A file that cannot be read would be listed here.");

const row = ({ name, folder, reason }) =>
  h(
    "li",
    {},
    h("div", {}, h("strong", {}, name), h("p.path", {}, folder)),
    h("p.reason", {}, reason),
  );
