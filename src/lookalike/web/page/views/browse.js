// Every image, in order of path, fetched a page at a time as the grid asks for it.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { folderButton } from "../folders.js";
import { Grid } from "../grid.js";
import { button, failure, loading, message, toolbar } from "../parts.js";
import { scrollKeeper } from "../route.js";
import { onImages, rescan, status } from "../status.js";
import { count, number } from "../words.js";

const PAGE = 200;
// Pages beyond this many are forgotten, the oldest first.
const KEPT_PAGES = 50;

export default function browse({ root, params, signal }) {
  const folder = params.get("folder");
  const restoreScroll = scrollKeeper();
  const grid = new Grid({ label: "Images", signal, onRange: fetchRange });
  const [summary, note] = [h("p"), h("div")];
  const rescanButton = button("Rescan", rescan, { symbol: "refresh" });
  const pages = new Map();
  let edition = 0;
  let isFetching = false;

  /** One request at a time, so that a fling fetches where it ends and not all that it passes. */
  async function fetchRange(first, end) {
    const wanted = [first, end - 1].map((place) => Math.floor(place / PAGE));
    const page = wanted.find((each) => pages.get(each)?.edition !== edition);
    if (isFetching || first >= end || page === undefined) return;
    isFetching = true;
    try {
      const query = { offset: page * PAGE, limit: PAGE, folder };
      const fetched = { edition, images: await ask("images", { query, signal }) };
      pages.delete(page);
      pages.set(page, fetched);
      if (pages.size > KEPT_PAGES) pages.delete(pages.keys().next().value);
      isFetching = false;
      grid.draw();
    } catch (error) {
      fail(error);
    }
  }

  function fail(error) {
    isFetching = false;
    grid.showList([]);
    fill(note, failure(error, refresh));
  }

  async function refresh() {
    rescanButton.disabled = status.indexing.running;
    try {
      const { images, offline } = folder
        ? await ask("status", { query: { folder }, signal })
        : status;
      const counts = count(images, "image") + (offline ? `, ${number(offline)} offline` : "");
      fill(summary, counts, images > 0 && h("span", {}, "Click one to find others like it"));
      fill(note, !images && whyEmpty());
      edition++;
      grid.show(images, (place) => pages.get(Math.floor(place / PAGE))?.images[place % PAGE]);
      restoreScroll();
    } catch (error) {
      fail(error);
    }
  }

  const exporter = exportButton("images", () => ({ path: "images", query: { folder } }));
  const title = h("div", {}, h("h1", {}, status.name), summary);
  fill(root, toolbar(title, folderButton(folder), rescanButton, exporter), note, grid.element);
  onImages(refresh, signal);
  queueMicrotask(refresh);
}

function whyEmpty() {
  if (status.indexing.running) return loading("Images appear here as they are indexed.");
  const advice = status.failed
    ? "None of the files could be read. Failed lists the reasons."
    : "Put some pictures in this folder, then press Rescan.";
  return message("image", "No images yet", status.model ? advice : "Press Rescan to index them.");
}
