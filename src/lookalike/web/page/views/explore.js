// The way into an unknown collection: its clusters, or a varied sample of it.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { scopeButtons } from "../filters.js";
import { Frame } from "../frame.js";
import { Grid } from "../grid.js";
import { choice, message, toolbar } from "../parts.js";
import { changed, go, link, scopeOf, scrollKeeper } from "../route.js";
import { status } from "../status.js";
import { count } from "../words.js";
import { gradually } from "./gradually.js";
import { loadOverview } from "./overview.js";

const LISTS = [
  ["", "Clusters"],
  ["sample", "A varied sample"],
];
const SAMPLE = 100;
export const GROUPING = "Grouping the images by subject. A large collection takes minutes.";

export default function explore({ root, params, signal }) {
  const [summary, place] = [h("p"), h("div")];
  const scope = scopeOf(params);
  const isSample = params.get("list") === "sample";
  const restoreScroll = scrollKeeper();
  const grid = isSample && new Grid({ label: "Sample", exportAs: "images", signal });

  async function showClusters(signal) {
    const found = await ask("clusters", { query: { ...scope, limit: 0 }, signal });
    fill(summary, count(found.length, "cluster"), h("span", {}, "Open one to see its parts"));
    return found.length ? clusterCards(found, params) : nothing();
  }

  async function showSample(signal) {
    const found = await ask("sample", { query: { ...scope, count: SAMPLE }, signal });
    const advice = h("span", {}, "Together they stand for the rest");
    fill(summary, count(found.length, "image"), advice);
    grid.showList(found.map(({ score, ...image }) => image));
    return found.length ? grid.element : nothing();
  }

  const exporter = isSample
    ? exportButton("images", () => ({ results: grid.images }))
    : exportButton("clusters", () => ({ path: "clusters", query: scope }));
  const showList = (list) => go(changed({ list: list || null }));
  fill(
    root,
    toolbar(h("div", {}, h("h1", {}, "Explore"), summary), scopeButtons(params), exporter),
    h("div.under", {}, choice("list", "Show", LISTS, isSample ? "sample" : "", showList)),
    place,
  );
  const make = async (signal) =>
    status.images ? (isSample ? showSample : showClusters)(signal) : nothing();
  const onShown = () => (grid && grid.draw(), restoreScroll());
  loadOverview({ place, summary, text: GROUPING, signal, onShown }, make);
}

const nothing = () => message("image", "No images", "There is nothing here to group.");

/** A card for each of the clusters into which the one that `params` names is divided. */
export function clusterCards(clusters, params, kind = "") {
  const card = ({ size, cover }) => {
    const within = [...params.getAll("in"), cover[0].id];
    return h(
      "a.card",
      { href: link("cluster", { ...scopeOf(params), in: within }) },
      h(
        "div.cover.mosaic",
        {},
        cover.map((image) => h("div.stage", {}, new Frame(image).element)),
      ),
      h("h2", {}, count(size, "image")),
    );
  };
  return gradually(h(`div.cards.${kind}`), clusters, card);
}
