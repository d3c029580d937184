// Beside the hits: what is being searched for, and in what sense.

import { ask } from "../api.js";
import { openDetail } from "../detail.js";
import { fill, h } from "../dom.js";
import { named } from "../examples.js";
import { staleHint } from "../facts.js";
import { Frame } from "../frame.js";
import { button, choice, iconButton, keyList } from "../parts.js";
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
  ["R", "Rank"],
  ["X", "Select"],
  ["Space", "Details"],
  ["Enter", "Search"],
];

export function queryPanel(query, signal) {
  const { example, isLocating } = query;
  const modes = choice("mode", "Look for", MODES, isLocating ? "locate" : "similar", (mode) =>
    go(changed({ mode })),
  );
  return h(
    "aside.query",
    { "aria-label": "Query" },
    example && [preview(example, signal), section("Look for", modes)],
    !isLocating && [
      section("Similar in", aspects(query)),
      section(
        "Teach it",
        h("p.quiet", {}, "Mark hits, and they are ranked again when the mouse leaves them."),
        keyList(KEYS),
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

function preview(example, signal) {
  const [place, hint] = [h("div.example"), h("div.stale")];
  const narrow = (box) => go(changed({ like: named({ ...example, box }), mark: null }));

  function show([image]) {
    if (!image) return fill(place, h("p.quiet", {}, "The example is no longer there."));
    const frame = new Frame(image, example.box);
    const stage = h("div.stage", {}, frame.element);
    const open = () => openDetail({ ...image, box: example.box });
    frame.onDrag(stage, narrow);
    fill(hint, staleHint(image, signal));
    fill(
      place,
      stage,
      iconButton("expand", "Query details", open, { kind: "plain.open" }),
      h("strong.clipped", { title: `${image.folder}\n${image.name}` }, image.name),
      example.box
        ? button("Use the whole image", () => narrow(null), { kind: "link" })
        : h("p.quiet", {}, "Drag a box to search for a part."),
    );
  }

  // If this fails the search does too, and says why.
  ask("images/lookup", { body: { images: [example] }, signal }).then(show, () => place.remove());
  return [place, hint];
}
