// Every image, in order of path.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { isFiltered, scopeButtons } from "../filters.js";
import { update } from "../notice.js";
import { button, failure, loading, message, toolbar } from "../parts.js";
import { scopeOf, scrollKeeper } from "../route.js";
import { onImages, status } from "../status.js";
import { count, number } from "../words.js";
import { Pages } from "./pages.js";

export default function browse({ root, params, signal }) {
  const scope = scopeOf(params);
  const request = { path: "images", query: scope };
  const restoreScroll = scrollKeeper();
  const [summary, note] = [h("p"), h("div")];
  const fail = (error) => fill(note, failure(error, refresh));
  const pages = new Pages(request, { signal, onError: fail });
  const { grid } = pages;
  const rescanButton = button("Rescan", () => update(), { symbol: "refresh", kind: "brief" });

  async function refresh() {
    rescanButton.disabled = status.indexing.running;
    try {
      const isPart = Object.values(scope).some(Boolean);
      const part = isPart ? await ask("status", { query: scope, signal }) : status;
      const { images, offline } = part;
      const counts = count(images, "image") + (offline ? `, ${number(offline)} offline` : "");
      fill(summary, counts, images > 0 && h("span", {}, "Click one to find others like it"));
      fill(note, !images && whyEmpty(part, params));
      pages.show(images);
      restoreScroll();
      grid.offerFocus();
    } catch (error) {
      pages.show(0);
      fail(error);
    }
  }

  const exporter = exportButton("images", () => request);
  const title = h("div", {}, h("h1", {}, status.name), summary);
  fill(root, toolbar(title, scopeButtons(params), rescanButton, exporter), note, grid.element);
  onImages(refresh, signal);
  queueMicrotask(refresh);
}

function whyEmpty({ failed }, params) {
  if (status.indexing.running) return loading("Images appear here as they are indexed.");
  if (isFiltered(params)) return message("filter", "No images match", "Try other filters.");
  if (params.get("folder") && !failed) {
    return message("folder", "This folder is empty", "Choose another, or add pictures and rescan.");
  }
  const advice = failed
    ? "None of the files could be read. Failed lists the reasons."
    : "Put some pictures in this folder, then press Rescan.";
  return message("image", "No images yet", status.model ? advice : "Press Rescan to index them.");
}
