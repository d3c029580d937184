// The bar that counts a search's marks, undoes them, and saves them as a category.

import { ask } from "../api.js";
import { field, openForm } from "../dialogs.js";
import { h, isShortcut } from "../dom.js";
import { isIndexed } from "../examples.js";
import { icon } from "../icons.js";
import { button } from "../parts.js";
import { go, link } from "../route.js";
import { refreshStatus, status } from "../status.js";

export function marksBar(query, undo) {
  if (query.isLocating || !query.marks.steps.length) return null;
  const tally = (verdict, symbol) =>
    h(`span.${verdict}`, {}, icon(symbol), `${query.marks.all(verdict).length} ${verdict}`);
  return h(
    "div.marks",
    { role: "group", "aria-label": "Marks" },
    tally("right", "right"),
    tally("wrong", "close"),
    button("Undo", undo, { symbol: "undo" }),
    button("Save as category", () => askName(query), { symbol: "tag", kind: "primary" }),
  );
}

export function onUndoKey(undo, signal) {
  const onKey = (event) => {
    const key = event.ctrlKey || event.metaKey ? "z" : "u";
    if (event.key === key && isShortcut(event)) undo();
  };
  addEventListener("keydown", onKey, { signal });
}

function askName(query) {
  const [images, unlike] = [query.right.filter(isIndexed), query.wrong];
  const known = status.categories.map((value) => h("option", { value }));
  const name = { name: "category", list: "known", maxlength: 200, value: query.category };
  openForm({
    title: "Save as category",
    fields: [
      field("Name", name),
      h("datalist", { id: "known" }, known),
      h(
        "p.quiet",
        {},
        `Saves ${images.length} right and ${unlike.length} wrong. A name in use adds to its category.`,
      ),
    ],
    action: "Save",
    async submit({ category }) {
      checkTrainable(category, images);
      const [label] = await ask("labels", { body: { category, images, unlike } });
      await refreshStatus();
      go(link("category", { name: label.category }));
    },
  });
}

function checkTrainable(name, images) {
  if (status.categories.some((each) => each.toLowerCase() === name.trim().toLowerCase())) return;
  if (images.length < 2) throw new Error("A category needs two right images. Mark another first.");
}
