// One image in a grid. A click searches for it, and a drag for a region of it.

import { h } from "./dom.js";
import { Frame } from "./frame.js";
import { icon } from "./icons.js";
import { iconButton } from "./parts.js";
import { go, searchLike } from "./route.js";
import { momentOf } from "./words.js";

const IN_PLACE_OF_SCORE = { example: "Example", saving: "Saving", right: "" };

export class Tile {
  /** `onOpen` shows the details. Without `onMark` or `onSelect`, their buttons are left out. */
  constructor(image, { onOpen, onMark, onSelect, extra }) {
    const frame = new Frame(image);
    const control = (symbol, label, kind, onclick) =>
      iconButton(symbol, label, onclick, { kind: `plain.${kind}`, tabindex: -1 }); // Keys do these.
    const badge = [image.badge, momentOf(image), image.offline && "Offline"]
      .filter(Boolean)
      .join(" · ");
    const isVideo = image.time != null;

    this.link = h(
      "a.stage",
      { href: searchLike(image), draggable: "false", "aria-label": image.name },
      frame.element,
      badge && h("span.badge.clipped", {}, isVideo && icon("play"), badge),
    );
    this.score = h("span.score");
    this.tick = onSelect && control("right", "Select", "select", onSelect);
    this.marks = onMark && {
      right: control("right", "Right", "right", () => onMark("right")),
      wrong: control("close", "Wrong", "wrong", () => onMark("wrong")),
    };
    this.element = h(
      "div.tile",
      { role: "listitem" },
      this.link,
      this.tick,
      control("expand", "Details", "open", onOpen),
      h(
        "div.caption",
        {},
        this.score,
        h("span.clipped", { title: `${image.folder}\n${image.name}` }, image.name),
        extra,
        Object.values(this.marks ?? {}),
      ),
    );
    frame.onDrag(this.element, (box) => go(searchLike({ ...image, box })));
  }

  /** `verdict` is "right", "wrong", "saving", "example" or undefined. */
  show({ score }, verdict, isSelected) {
    this.score.textContent = IN_PLACE_OF_SCORE[verdict] ?? score?.toFixed(2) ?? "";
    this.element.dataset.verdict = verdict ?? "";
    if (this.tick) this.tick.ariaPressed = String(isSelected);
    for (const [name, button] of Object.entries(this.marks ?? {})) {
      button.ariaPressed = String(name === verdict);
    }
  }
}
