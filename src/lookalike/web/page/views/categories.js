// The saved categories, each with a few of its images and how well it was learned.

import { ask } from "../api.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { Frame } from "../frame.js";
import { load, message, toolbar } from "../parts.js";
import { link } from "../route.js";
import { number, percent } from "../words.js";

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
      (all) => all.forEach((quality) => figures.get(quality.category)?.append(measures(quality))),
      (error) => fill(note, h("p.trouble", {}, error.message)),
    );
    return h(
      "div.cards",
      {},
      [...groups].map(([name, labels]) => card(name, labels, figures.get(name))),
    );
  });
}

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

export function tally(labels) {
  const right = labels.filter((label) => label.positive).length;
  const orphaned = labels.filter((label) => label.orphaned).length;
  const gone = orphaned ? `, ${number(orphaned)} on images that are gone` : "";
  return `${number(right)} right, ${number(labels.length - right)} wrong${gone}`;
}

/** A figure that the labels cannot support is null, and the note says why. */
export function measures(quality) {
  const measure = (name, key, meaning) => {
    const range = quality[`${key}_interval`]?.map(percent).join(" to ");
    const title = range ? `${meaning}. With 90% confidence, ${range}.` : quality.note;
    const value = quality[key] === null ? "Unknown" : percent(quality[key]);
    return h("div", { title }, h("dt", {}, name), h("dd", {}, value));
  };
  return h(
    "dl.measures",
    {},
    measure("Precision", "precision", "Of the images that it accepts, the share that are right"),
    measure("Recall", "recall", "Of the right images, the share that it accepts"),
  );
}
