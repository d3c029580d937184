// Saving a list as a file.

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
// Without it, Excel takes UTF-8 for the system's old encoding.
const BYTE_ORDER_MARK = "\ufeff";

/**
 * `describe` gives the list that is on the screen, as `{ results }`, with `rows` if its table has
 * other rows than those, and with `first(count)` if it can be longer. A list that the page does not
 * hold whole, and that follows the index, is `{ path, query }`.
 */
export function exportButton(kind, describe, text) {
  return button(text ?? "Export", () => askHow(kind, describe()), {
    symbol: "export",
    kind: text ? "" : "brief",
  });
}

function askHow(kind, list) {
  const range = { type: "number", name: "top", min: 1, max: status.limits.top };
  openForm({
    title: "Export this list",
    fields: [
      choice("format", "Format", FORMATS, "csv"),
      list.first && field("How many, from the top", { ...range, value: list.results.length || 1 }),
    ],
    action: "Download",
    async submit({ format, top }) {
      const chosen = list.first ? { results: await list.first(Number(top)) } : list;
      const parts = [format === "csv" ? BYTE_ORDER_MARK : "", await contents(kind, chosen, format)];
      const href = URL.createObjectURL(new Blob(parts));
      h("a", { href, download: `${kind}.${format === "paths" ? "txt" : format}` }).click();
      setTimeout(() => URL.revokeObjectURL(href), 60_000);
    },
  });
}

async function contents(kind, { path, query, results, rows = results }, format) {
  if (results && format === "json") return JSON.stringify(results);
  const body = results && { kind, rows };
  return (await send(path ?? "export", { query: { ...query, format }, body })).blob();
}
