// The dialogs that rename and delete a category.

import { send } from "../api.js";
import { field, openForm } from "../dialogs.js";
import { h } from "../dom.js";
import { changed, go, goInstead, link } from "../route.js";
import { refreshStatus } from "../status.js";

export function askNewName(old) {
  openForm({
    title: "Rename category",
    fields: [
      field("Name", { name: "name", value: old, maxlength: 200 }),
      h("p.quiet", {}, "The name of another category merges the two."),
    ],
    action: "Rename",
    async submit({ name }) {
      await send("labels/rename", { body: { old, new: name } });
      await refreshStatus();
      goInstead(changed({ name }));
    },
  });
}

export function confirmDeletion(name) {
  openForm({
    title: `Delete ${name}?`,
    fields: h("p", {}, "Its marks are removed for good. The images are not touched."),
    action: "Delete",
    kind: "danger",
    async submit() {
      await send("labels/remove", { body: { category: name } });
      await refreshStatus();
      go(link("categories"));
    },
  });
}
