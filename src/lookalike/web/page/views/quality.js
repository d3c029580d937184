// How well a category has been learnt, and what it needs next.

import { h } from "../dom.js";
import { number, percent } from "../words.js";

/** By what a category needs: `[in short, why, the action]` */
export const NEEDS = {
  right: ["Needs more right images", "A category is learnt from two or more.", "Find more"],
  wrong: [
    "Needs some wrong marks",
    "Mark images that do not belong, so that it learns where to stop. If all do, measure it.",
    "Spot check",
  ],
  "spot-check": ["Ready for a spot check", "", "Spot check"],
};
const MEASURES = [
  ["precision", "Precision", "Of the images that it accepts, the share that are right"],
  ["recall", "Recall", "Of the right images, the share that it accepts"],
];

export function tally(labels) {
  const right = labels.filter((label) => label.positive).length;
  const orphaned = labels.filter((label) => label.orphaned).length;
  const gone = orphaned ? `, ${number(orphaned)} on images that are gone` : "";
  return `${number(right)} right, ${number(labels.length - right)} wrong${gone}`;
}

/** Only the figures that are known, each with its interval. */
export function measures(quality) {
  const known = MEASURES.filter(([key]) => quality[key] !== null).map(([key, name, meaning]) => {
    const range = quality[`${key}_interval`]?.map(percent).join(" to ");
    const likely = range && h("small", { title: "With 90% confidence" }, range);
    return h(
      "div",
      { title: meaning },
      h("dt", {}, name),
      h("dd", {}, percent(quality[key]), likely),
    );
  });
  return known.length > 0 && h("dl.measures", {}, known);
}
