// One cluster: its parts, and its images from the most typical on.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { button, failure, toolbar } from "../parts.js";
import { go, link, scopeOf, scrollKeeper, searchFor } from "../route.js";
import { status } from "../status.js";
import { count } from "../words.js";
import { clusterCards, GROUPING } from "./explore.js";
import { loadOverview } from "./overview.js";
import { Pages } from "./pages.js";
import { saveAsCategory } from "./save-category.js";

// A smaller cluster is seen at a glance.
const LEAST_TO_SPLIT = 8;

export default function cluster({ root, params, signal }) {
  const [scope, trail] = [scopeOf(params), params.getAll("in")];
  const [summary, place, note] = [h("p"), h("div"), h("div")];
  const request = { path: "clusters/images", query: { ...scope, cluster: trail } };
  const onError = (error) =>
    fill(
      note,
      failure(error, () => location.reload()),
    );
  const pages = new Pages(request, { signal, onError });
  const restoreScroll = scrollKeeper();
  const partsOf = (split, signal) =>
    ask("clusters", { query: { ...scope, split, limit: 0 }, signal });
  let found;

  async function make(signal) {
    const [first] = await ask(request.path, { query: { ...request.query, limit: 1 }, signal });
    const siblings = await partsOf(trail.slice(0, -1), signal);
    found = siblings.find(({ cover }) => cover[0].id === first.id);
    const parts = found.size < LEAST_TO_SPLIT ? [] : await partsOf(trail, signal);
    fill(summary, count(found.size, "image"), h("span", {}, "The most typical first"));
    const cards = parts.length > 1 && clusterCards(parts, params, "small");
    const section =
      cards && h("section.parts", {}, h("h2", {}, count(parts.length, "part")), cards);
    return [section, pages.grid.element];
  }

  function onShown() {
    if (found) pages.show(found.size);
    restoreScroll();
  }

  async function gather() {
    const query = { ...request.query, limit: status.limits.examples };
    const images = await ask(request.path, { query });
    return { images: images.map(({ id, file }) => ({ id, file })), unlike: [] };
  }

  const findMore = () => found && go(searchFor({ mark: found.examples.map(({ id }) => `r${id}`) }));
  const crumbs = trail.map((_, depth) => {
    const href = link(depth ? "cluster" : "explore", { ...scope, in: trail.slice(0, depth) });
    return [h("a", { href }, ["Explore", "Cluster"][depth] ?? "Part"), " › "];
  });
  const heading = h("h1.crumbs", {}, crumbs, trail.length > 1 ? "Part" : "Cluster");
  fill(
    root,
    toolbar(
      h("div", {}, heading, summary),
      button("Find more", findMore, { symbol: "search", kind: "brief" }),
      button("Save as category", () => saveAsCategory(gather), { symbol: "tag" }),
      exportButton("images", () => request),
    ),
    note,
    place,
  );
  loadOverview({ place, summary, text: GROUPING, signal, onShown }, make);
}
