// The dialog that makes a category of some examples, or adds them to one.

import { ask } from "../api.js";
import { field, openForm } from "../dialogs.js";
import { h } from "../dom.js";
import { go, link } from "../route.js";
import { presentName, refreshStatus, status } from "../status.js";
import { number } from "../words.js";

/** `gather` resolves to `{ images, unlike }`. `usual` is the category that they came from. */
export function saveAsCategory(gather, usual) {
  const known = status.categories.map((value) => h("option", { value }));
  const counts = h("span");
  const gathered = gather();
  gathered.then(
    ({ images, unlike }) =>
      counts.append(`Saves ${number(images.length)} right and ${number(unlike.length)} wrong. `),
    () => {}, // Saving says why.
  );
  openForm({
    title: "Save as category",
    fields: [
      field("Name", { name: "name", list: "known", maxlength: 200, value: usual }),
      h("datalist", { id: "known" }, known),
      h("p.quiet", {}, counts, "A name in use adds to its category."),
    ],
    action: "Save",
    doing: "Saving",
    async submit({ name }) {
      const [examples] = await Promise.all([gathered.catch(gather), refreshStatus()]);
      const category = name === usual ? presentName(name) : name;
      checkTrainable(category, examples.images);
      const [label] = await ask("labels", { body: { category, ...examples } });
      await refreshStatus();
      go(link("category", { name: label.category }));
    },
  });
}

function checkTrainable(name, images) {
  if (status.categories.some((each) => each.toLowerCase() === name.trim().toLowerCase())) return;
  if (images.length < 2) throw new Error("A category needs two right images. Mark another first.");
}
