// The bar that counts a search's marks, undoes them, and saves them as a category.

import { fill, h } from "../dom.js";
import { isIndexed } from "../examples.js";
import { icon } from "../icons.js";
import { button, dock, undoButton } from "../parts.js";
import { current, goInstead, link } from "../route.js";
import { saveAsCategory } from "./save-category.js";

/** Gives the function that brings the bar up to date. */
export function marksBar(query, { signal, undo, rankButton }) {
  const review = () => goInstead(link("marks", { show: null }, current().params));
  const tally = button(null, review, { kind: "tally", title: "Review the marks" });
  const save = () => saveAsCategory(() => examplesOf(query), query.category);
  const bar = dock(
    "Marks",
    signal,
    tally,
    Object.assign(undoButton(undo), { disabled: false }),
    rankButton,
    button("Save as category", save, { symbol: "tag", kind: "primary" }),
  );

  function show() {
    const part = (verdict, symbol) =>
      h(`span.${verdict}`, {}, icon(symbol), query.count(verdict), h("span", {}, ` ${verdict}`));
    bar.hidden = query.isLocating || !query.marks.steps.length;
    fill(tally, part("right", "right"), " ", part("wrong", "close"));
  }

  show();
  return show;
}

async function examplesOf(query) {
  await query.lookUp();
  return { images: query.right.filter(isIndexed), unlike: query.wrong };
}
