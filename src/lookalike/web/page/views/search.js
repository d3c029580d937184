// The hits of a search, which the user's marks re-rank.

import { fill, h, onKeys } from "../dom.js";
import { exportButton } from "../export.js";
import { isFiltered, scopeButtons } from "../filters.js";
import { Grid } from "../grid.js";
import { button, failure, loading, message, toolbar } from "../parts.js";
import { memory, recall, remember, scrollKeeper } from "../route.js";
import { isFilling, onImages, status } from "../status.js";
import { count } from "../words.js";
import { marksBar } from "./marks-bar.js";
import { Query } from "./query.js";
import { queryPanel } from "./query-panel.js";
import { Steady } from "./steady.js";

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
  const kept = memory();
  const left = kept.hits;
  const verdictOf = (hit) => query.verdictOf(hit);
  const shared = { signal, ...(query.isLocating ? {} : { verdictOf, onMark }) };
  const grid = new Grid({ label: "Hits", exportAs: "hits", onRange, tileWidth: 172, ...shared });
  const unsure = new Grid({ label: "Suggestions", tileWidth: 116, rows: 1, ...shared });
  const suggestions = h(
    "section.suggestions.empty",
    {},
    h("h2", {}, "Help me learn", h("span", {}, "Marking these teaches the search most.")),
    unsure.element,
  );
  const [summary, note] = [h("p"), h("div", {}, loading("Searching"))];
  const title = h("div", {}, h("h1", {}, query.title), summary);
  const exporter = exportButton("hits", () => ({ results: unrefuted(), first }));
  const tools = toolbar(title, scopeButtons(params), exporter);
  const steady = new Steady(grid, [tools, suggestions, note], { signal });
  const showMarks = marksBar(query, { signal, undo, rankButton: steady.button });
  let top = recall("top") ?? FIRST_HITS;
  let hasMore = false;
  let isStale = false;
  let pending = null;

  /** With `isLonger`, the hits on the screen stay, and only more are added. */
  async function run({ isLonger = false } = {}) {
    pending?.abort();
    const mine = (pending = new AbortController());
    const either = AbortSignal.any([signal, mine.signal]);
    grid.element.ariaBusy = "true";
    isStale &&= isLonger;
    try {
      await query.prepare(either);
      const [found, suggested] = await Promise.all([
        query.hits(top, either),
        isLonger || query.suggestions(unsure.columns, either),
      ]);
      either.throwIfAborted();
      [hasMore, pending] = [found.hasMore, null];
      if (isLonger) steady.extend(grid, found.hits);
      else show(found.hits, suggested, !found.hits.length && nothingFound(query, params));
    } catch (error) {
      if (either.aborted) return;
      [hasMore, pending] = [false, null];
      steady.release();
      show([], [], failure(error, run));
    }
    grid.element.ariaBusy = String(Boolean(pending));
  }

  function show(hits, suggested, remark) {
    const isBack = left?.length > 0 && !grid.images.length && !remark;
    steady.still(() => {
      fill(note, remark);
      steady.show(unsure, suggested);
      suggestions.classList.toggle("empty", !unsure.images.length);
    });
    steady.show(grid, isBack ? left : hits);
    showMarks();
    restoreScroll();
    grid.offerFocus();
    if (isBack && query.marks.steps.length) {
      steady.hold(); // The list may have been left before its last marks took effect.
      steady.show(grid, hits);
    }
  }

  function onRange(_, end) {
    const isNew = kept.hits !== grid.images;
    if (grid.images.length) kept.hits = grid.images;
    if (isNew) showSummary();
    if (!pending && hasMore && end && end >= grid.images.length) lengthen(2 * top);
  }

  function showSummary() {
    const again = button("Search again", () => (steady.rankAgain(), run()), { kind: "link" });
    const unseen = query.text && status.awaiting_words;
    const caveat = unseen > 0 && h("span", {}, `Words cannot find ${count(unseen, "file")} yet`);
    const hits = [hasMore && "The best ", count(grid.images.length, "hit"), caveat];
    const text = isStale ? ["The index has changed.", again] : hits;
    steady.still(() => fill(summary, grid.images.length > 0 && text));
  }

  async function lengthen(wanted) {
    if (top >= status.limits.top) return;
    top = Math.min(Math.max(top, wanted), status.limits.top);
    remember({ top });
    await run({ isLonger: !pending });
  }

  function unrefuted() {
    return grid.images.filter((hit) => verdictOf(hit) !== "wrong");
  }

  async function first(wanted) {
    if (hasMore && wanted > unrefuted().length) await lengthen(wanted + query.wrong.length);
    return unrefuted().slice(0, wanted);
  }

  function onMark(hit, verdict) {
    steady.hold();
    query.mark(hit, verdict);
    learn();
  }

  function undo() {
    const example = query.undo();
    if (!example) return;
    learn();
    (unsure.images.some(({ id }) => id === example.id) ? unsure : grid).focus(example.id);
  }

  function learn() {
    showMarks();
    grid.draw();
    unsure.draw();
    run();
  }

  /** Hits stay where they are while the user looks at them. */
  function offerMore() {
    if (!grid.images.length) return run();
    isStale = true;
    showSummary();
  }

  fill(root, h("div.search", {}, queryPanel(query, signal), steady.element));
  onKeys({ u: undo, r: steady.rankAgain }, signal);
  onImages(offerMore, signal);
  run();
}

function nothingFound({ isLocating, scope, text }, params) {
  if (isFilling() || (text && status.awaiting_words && status.indexing.running))
    return loading("Nothing yet. Hits appear as images are indexed.");
  let wider = scope.folder ? "Try all folders" : "Try another picture";
  if (isFiltered(params)) wider = "Try without the filters";
  return isLocating
    ? message("locate", "No image contains this picture", `${wider}, or look for similar images.`)
    : message("search", "No hits", `${wider}, or rescan the folder.`);
}
