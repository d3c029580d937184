// Small modal dialogs.

import { PATIENCE_MS } from "./api.js";
import { fill, h } from "./dom.js";
import { button, iconButton } from "./parts.js";
import { onRoute } from "./route.js";
import { raiseToasts, toast } from "./toasts.js";

export const openDialog = (title, ...content) => openAs("sheet", title, content);

/** `kind` is the dialog's class. It is gone once it closes, or the view changes. */
export function openAs(kind, title, content) {
  const dialog = h(
    `dialog.passing.${kind}`,
    {
      "aria-label": title,
      onclose: () => dialog.remove(),
      onmousedown: (event) => event.target === dialog && event.detail < 2 && dialog.close(),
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
  raiseToasts();
  return dialog;
}

/** A form that closes when `submit` succeeds with its values, and otherwise shows why not. */
export function openForm({ title, fields, action, doing = action, kind = "primary", submit }) {
  const trouble = h("p.trouble", { role: "alert" });
  const confirm = h(`button.button.${kind}`, {}, action);
  const cancel = button("Cancel", () => dialog.close(), { autofocus: kind === "danger" });
  const form = h("form", { onsubmit }, fields, trouble, h("div.actions", {}, cancel, confirm));
  const dialog = openDialog(title, form);

  async function onsubmit(event) {
    event.preventDefault();
    if (form.ariaBusy === "true") return;
    const late = setTimeout(fill, PATIENCE_MS, trouble, "Not done yet. Waiting for Lookalike.");
    form.ariaBusy = "true";
    fill(trouble);
    fill(confirm, doing);
    try {
      await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(trouble, error.message);
      if (!dialog.open) toast(error.message);
    }
    clearTimeout(late);
    form.ariaBusy = "false";
    fill(confirm, action);
  }
}

export const field = (label, attributes) =>
  h("label.field", {}, label, h("input", { required: true, autocomplete: "off", ...attributes }));

onRoute(({ isNewView }) => isNewView && document.querySelector("dialog.passing")?.close());
