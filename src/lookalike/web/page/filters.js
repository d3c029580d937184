// Choosing images by date, camera, type and size.

import { ask } from "./api.js";
import { field, openForm } from "./dialogs.js";
import { h } from "./dom.js";
import { folderButton } from "./folders.js";
import { button, choice } from "./parts.js";
import { changed, FILTERS, go } from "./route.js";

const TYPES = [
  ["", "Any type"],
  ["photo", "Photos"],
  ["raw", "RAW"],
  ["video", "Videos"],
];
const PHRASES = {
  after: (date) => `from ${date}`,
  before: (date) => `before ${date}`,
  min_size: (side) => `${side} px or more`,
};

export const isFiltered = (params) => FILTERS.some((name) => params.get(name));

/** The buttons that narrow a list. */
export function scopeButtons(params) {
  const chosen = FILTERS.filter((name) => params.get(name));
  const phrases = chosen.map((name) => (PHRASES[name] ?? String)(params.get(name)));
  const filters = button(
    h("span.clipped", {}, phrases.join(", ") || "Filters"),
    () => open(params),
    {
      symbol: "filter",
      kind: chosen.length ? "chosen" : "brief",
      id: "filters",
    },
  );
  return [folderButton(params.get("folder")), filters];
}

function open(params) {
  const optional = (label, name, more) =>
    field(label, { name, value: params.get(name), required: false, ...more });
  const valuesOf = (given) => Object.fromEntries(FILTERS.map((n) => [n, given[n]?.trim() || null]));
  const date = { placeholder: "2019 or 2019-06-15" };
  openForm({
    title: "Filters",
    fields: [
      h("div.pair", {}, optional("From", "after", date), optional("Before", "before", date)),
      optional("Camera", "camera", { placeholder: "Part of the make or model" }),
      choice("type", "Type", TYPES, params.get("type") ?? ""),
      optional("Shorter side, at least", "min_size", { type: "number", placeholder: "Pixels" }),
      isFiltered(params) && button("Remove all", () => go(changed(valuesOf({}))), { kind: "link" }),
    ],
    action: "Apply",
    async submit(given) {
      await ask("images", { query: { ...valuesOf(given), limit: 0 } }); // It says what is wrong.
      go(changed(valuesOf(given)));
    },
  });
}
