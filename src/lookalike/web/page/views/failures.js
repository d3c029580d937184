// The files that could not be read, and why.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { load, message, toolbar } from "../parts.js";
import { onStatus, status } from "../status.js";
import { count } from "../words.js";
import { gradually } from "./gradually.js";

export default function failures({ root, signal }) {
  const [summary, place] = [h("p"), h("div")];
  let shown;

  function refresh() {
    if (shown === status.failed) return;
    shown = status.failed;
    load(place, "Reading the list", signal, async () => {
      const found = await ask("failures", { signal });
      const advice = found.length > 0 && h("span", {}, "Repair or replace them, then rescan");
      fill(summary, count(found.length, "file"), advice);
      if (found.length) return gradually(h("ul.failures"), found, row);
      return message("right", "Nothing failed", "A file that cannot be read would be listed here.");
    });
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
  onStatus(refresh, signal);
  refresh();
}

const row = ({ name, folder, reason }) =>
  h(
    "li",
    {},
    h("div", {}, h("strong", {}, name), h("p.path", {}, folder)),
    h("p.reason", {}, reason),
  );
