// Saving a list as a file. The server writes it, from the same request that the view made.

import { send } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { h } from "./dom.js";
import { button, choice } from "./parts.js";
import { status } from "./status.js";

const FORMATS = [
  ["csv", "Spreadsheet (CSV)"],
  ["paths", "Paths"],
  ["json", "JSON"],
];

/** `describe` gives `{ path, query, body }`. A body's `top` is offered for the user to change. */
export function exportButton(name, describe) {
  return button("Export", () => askHow(name, describe()), { symbol: "export" });
}

function askHow(name, { path, query, body }) {
  const range = { type: "number", name: "top", min: 1, max: status.limits.top };
  openForm({
    title: "Export this list",
    fields: [
      choice("format", "Format", FORMATS, "csv"),
      body && field("How many, from the top", { ...range, value: body.top }),
    ],
    action: "Download",
    async submit({ format, top }) {
      const request = { query: { ...query, format }, body: body && { ...body, top: Number(top) } };
      const href = URL.createObjectURL(await (await send(path, request)).blob());
      h("a", { href, download: `${name}.${format === "paths" ? "txt" : format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
}
