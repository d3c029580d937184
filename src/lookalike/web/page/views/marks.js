// All the marks of a search, to be corrected in any order.

import { fill, h, onKeys } from "../dom.js";
import { Grid } from "../grid.js";
import { button, load, message, toolbar } from "../parts.js";
import { current, goInstead, link } from "../route.js";
import { marksBar } from "./marks-bar.js";
import { Query } from "./query.js";

export default function marks({ root, params, signal }) {
  const query = new Query(params);
  const verdictOf = (image) => query.verdictOf(image);
  const grid = new Grid({ label: "Your marks", exportAs: "images", signal, verdictOf, onMark });
  const showMarks = marksBar(query, { signal, undo });
  const back = () => goInstead(link("search", { show: null }, current().params));
  const note = h("div");

  function onMark(image, verdict) {
    query.mark(image, verdict);
    showMarks();
    grid.draw();
  }

  function undo() {
    const example = query.undo();
    showMarks();
    grid.focus(example?.id);
  }

  const advice = h("p", {}, "Change a mark, or press it again to take it off");
  const title = h("div", {}, h("h1", {}, "Your marks"), advice);
  const done = button("Back to the hits", back, { symbol: "search", kind: "primary" });
  fill(root, toolbar(title, done), note, grid.element);
  onKeys({ u: undo }, signal);
  load(note, "Finding them", signal, async () => {
    const marked = (await query.lookUp(signal)).filter((image) => query.marks.of(image)?.verdict);
    grid.showList(marked.map((image) => ({ ...image, box: query.marks.of(image).example.box })));
    grid.offerFocus();
    showMarks();
    return !marked.length && message("tag", "No marks", "Mark some hits right or wrong.");
  });
}
