// Beside the hits: what is being searched for, and in what sense.

import { ask } from "../api.js";
import { openDetail } from "../detail.js";
import { fill, h } from "../dom.js";
import { written } from "../examples.js";
import { Frame } from "../frame.js";
import { button, choice, iconButton } from "../parts.js";
import { changed, go } from "../route.js";
import { status } from "../status.js";

const MODES = [
  ["similar", "Similar images"],
  ["locate", "This very picture"],
];
const KEYS = [
  ["Y", "Right"],
  ["N", "Wrong"],
  ["U", "Undo"],
  ["Space", "Details"],
  ["Enter", "Search for it"],
];

export function queryPanel(query, signal) {
  const { example, isLocating } = query;
  const modes = choice("mode", "Look for", MODES, isLocating ? "locate" : "similar", (mode) =>
    go(changed({ mode })),
  );
  const keys = KEYS.map(([key, effect]) => [h("dt", {}, h("kbd", {}, key)), h("dd", {}, effect)]);
  return h(
    "aside.query",
    { "aria-label": "Query" },
    example && [preview(example, signal), section("Look for", modes)],
    !isLocating && [
      section("Similar in", aspects(query)),
      section(
        "Teach it",
        h("p.quiet", {}, "Mark hits right or wrong, and the rest are ranked again."),
        h("dl.keys", {}, keys),
      ),
    ],
  );
}

const section = (title, ...content) => h("section", {}, h("h2", {}, title), content);

function aspects({ text, by }) {
  const onlySubject = text && "Words describe only the subject.";
  const options = [
    ["all", "Everything"],
    ["subject", "Subject", status.model === "none" && "This index has no model."],
    ["color", "Colour", onlySubject],
    ["shape", "Shape", onlySubject],
    ["texture", "Texture", onlySubject],
  ];
  return choice("by", "Similar in", options, by, (chosen) => go(changed({ by: chosen })));
}

function preview({ id, box }, signal) {
  const place = h("div.example");
  const narrow = (region) => go(changed({ like: written({ id, box: region }), mark: null }));
  ask(`images/${id}`, { signal }).then(
    (image) =>
      fill(
        place,
        h("div.stage", {}, new Frame(image, box).onDrag(narrow).element),
        iconButton("expand", "Query details", () => openDetail({ ...image, box }), {
          kind: "plain.open",
        }),
        h("strong.clipped", {}, image.name),
        box
          ? button("Use the whole image", () => narrow(null), { kind: "link" })
          : h("p.quiet", {}, "Drag a box to search for a part."),
      ),
    () => place.remove(), // The search fails too, and says why.
  );
  return place;
}
