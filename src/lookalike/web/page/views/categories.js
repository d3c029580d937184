// The saved categories, each with a few of its images and how well it was learned.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { Frame } from "../frame.js";
import { load, message, toolbar } from "../parts.js";
import { link } from "../route.js";
import { measures, NEEDS, tally } from "./quality.js";

const COVER_IMAGES = 3;

export default function categories({ root, signal }) {
  const [place, note] = [h("div"), h("div")];
  const title = h(
    "div",
    {},
    h("h1", {}, "Categories"),
    h("p", {}, "What you have taught Lookalike"),
  );
  fill(
    root,
    toolbar(
      title,
      exportButton("labels", () => ({ path: "labels" })),
    ),
    note,
    place,
  );
  load(place, "Reading the labels", signal, async () => {
    const groups = Map.groupBy(await ask("labels", { signal }), (label) => label.category);
    if (!groups.size) {
      const advice = "Search for an image, mark some hits right and wrong, and save the marks.";
      const start = h("a.button.primary", { href: link("browse") }, "Browse the images");
      return message("tag", "No categories yet", advice, start);
    }
    const figures = new Map([...groups.keys()].map((name) => [name, h("div")]));
    ask("categories", { signal }).then(
      (all) => all.forEach((quality) => figures.get(quality.category)?.append(standing(quality))),
      (error) => fill(note, h("p.trouble", {}, error.message)),
    );
    return h(
      "div.cards",
      {},
      [...groups].map(([name, labels]) => card(name, labels, figures.get(name))),
    );
  });
}

const standing = (quality) => measures(quality) || h("p.need", {}, NEEDS[quality.needs]?.[0]);

function card(name, labels, figures) {
  const cover = labels.filter((label) => label.positive && !label.orphaned).slice(0, COVER_IMAGES);
  return h(
    "a.card",
    { href: link("category", { name }) },
    h(
      "div.cover",
      {},
      cover.map((label) => h("div.stage", {}, new Frame(label).element)),
    ),
    h("h2.clipped", {}, name),
    h("p.quiet", {}, tally(labels)),
    figures,
  );
}
