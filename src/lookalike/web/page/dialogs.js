// Small modal dialogs.

import { fill, h } from "./dom.js";
import { button, iconButton } from "./parts.js";
import { onRoute } from "./route.js";

export function openDialog(title, ...content) {
  const dialog = h(
    "dialog.sheet",
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onmousedown: (event) => event.target === dialog && dialog.close(),
    },
    h(
      "div",
      {},
      h("h2", {}, title),
      content,
      iconButton("close", "Close", () => dialog.close()),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** A form that closes when `submit` succeeds with its values, and otherwise shows why not. */
export function openForm({ title, fields, action, kind = "primary", submit }) {
  const trouble = h("p.trouble", { role: "alert" });
  const confirm = h(`button.button.${kind}`, {}, action);
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form", { onsubmit }, fields, trouble, h("div.actions", {}, cancel, confirm));
  const dialog = openDialog(title, form);

  async function onsubmit(event) {
    event.preventDefault();
    confirm.disabled = true;
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(trouble, error.message);
    }
    confirm.disabled = false;
  }
}

export const field = (label, attributes) =>
  h("label.field", {}, label, h("input", { required: true, autocomplete: "off", ...attributes }));

onRoute(({ isNewView }) => isNewView && document.querySelector("dialog.sheet")?.close());
