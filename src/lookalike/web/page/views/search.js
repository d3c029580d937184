// The hits of a search, which the user's marks re-rank.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { folderButton } from "../folders.js";
import { Grid } from "../grid.js";
import { button, failure, loading, message, toolbar } from "../parts.js";
import { amend, changed, recall, remember, scrollKeeper } from "../route.js";
import { onImages, status } from "../status.js";
import { count } from "../words.js";
import { marksBar, onUndoKey } from "./marking.js";
import { Query } from "./query.js";
import { queryPanel } from "./query-panel.js";

const FIRST_HITS = 100;

export default function search({ root, params, signal }) {
  const query = new Query(params);
  if (query.isEmpty) {
    return fill(
      root,
      message("search", "Nothing to search for", "Click an image, or drop one here."),
    );
  }
  const restoreScroll = scrollKeeper();
  const marking = query.isLocating ? {} : { verdictOf: (hit) => query.verdictOf(hit), onMark };
  const grid = new Grid({ label: "Hits", signal, onRange, tileWidth: 172, ...marking });
  const unsure = new Grid({ label: "Suggestions", signal, tileWidth: 116, rows: 1, ...marking });
  const suggestions = h(
    "section.suggestions.empty",
    {},
    h("h2", {}, "Help me learn", h("span", {}, "Marking these teaches the search most.")),
    unsure.element,
  );
  const [summary, note, bar] = [h("p"), h("div", {}, loading("Searching")), h("div")];
  let top = recall("top") ?? FIRST_HITS;
  let hits = [];
  let pending = null;

  async function run() {
    pending?.abort();
    const mine = (pending = new AbortController());
    const options = { signal: AbortSignal.any([signal, mine.signal]) };
    const { path, body } = query.request(top);
    grid.element.ariaBusy = "true";
    try {
      const [found, suggested] = await Promise.all([
        ask(path, { body, ...options }),
        query.isLocating
          ? []
          : ask("suggest", { body: { ...body, top: unsure.columns }, ...options }),
      ]);
      show(found, suggested, !found.length && nothingFound(query));
    } catch (error) {
      if (!options.signal.aborted) show([], [], failure(error, run));
    }
  }

  function show(found, suggested, remark) {
    [hits, pending] = [found, null];
    fill(note, remark);
    fill(summary, hits.length >= top && "The best ", !remark && count(hits.length, "hit"));
    suggestions.classList.toggle("empty", !suggested.length);
    unsure.showList(suggested);
    grid.showList(hits);
    grid.element.ariaBusy = "false";
    grid.offerFocus();
    restoreScroll();
  }

  function onRange(_, end) {
    if (pending || end < top || top >= status.limits.top) return;
    top = Math.min(2 * top, status.limits.top);
    remember({ top });
    run();
  }

  function onMark(hit, verdict) {
    if (query.verdictOf(hit) === "example") return;
    query.marks.toggle(hit, verdict);
    learn();
  }

  function undo() {
    if (query.marks.undo()) learn();
  }

  function learn() {
    amend(changed({ mark: query.marks.steps }));
    fill(bar, marksBar(query, undo));
    grid.draw();
    unsure.draw();
    run();
  }

  /** Hits stay where they are while the user looks at them. */
  function offerMore() {
    if (pending) return;
    if (!hits.length) return run();
    fill(summary, "The index has changed.", button("Search again", run, { kind: "link" }));
  }

  const title = h("div", {}, h("h1", {}, query.title), summary);
  const exporter = exportButton("hits", () => query.request(hits.length || top));
  const tools = toolbar(title, folderButton(query.folder), exporter);
  const results = h("div", {}, tools, suggestions, note, grid.element);
  fill(bar, marksBar(query, undo));
  fill(root, h("div.search", {}, queryPanel(query, signal), results), bar);
  onUndoKey(undo, signal);
  onImages(offerMore, signal);
  run();
}

function nothingFound({ isLocating, folder }) {
  if (status.indexing.running) return loading("Nothing yet. Hits appear as images are indexed.");
  const wider = folder ? "Try all folders" : "Try another picture";
  return isLocating
    ? message("locate", "No image contains this picture", `${wider}, or look for similar images.`)
    : message("search", "No hits", `${wider}, or rescan the folder.`);
}
