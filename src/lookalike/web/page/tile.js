// One image in a grid. A click searches for it, and a drag for a region of it.

import { h } from "./dom.js";
import { written } from "./examples.js";
import { Frame } from "./frame.js";
import { iconButton } from "./parts.js";
import { go, searchFor } from "./route.js";

export class Tile {
  /** `onOpen` shows the details. With `onMark`, the tile can be marked right or wrong. */
  constructor(image, { onOpen, onMark }) {
    const frame = new Frame(image).onDrag((box) => {
      go(searchFor({ like: written({ id: image.id, box }) }));
    });
    const unfocusable = { tabindex: -1 }; // Keys reach these through the tile.
    const markButton = (verdict, symbol, label) =>
      iconButton(symbol, label, () => onMark(verdict), {
        kind: `plain.${verdict}`,
        ...unfocusable,
      });

    this.link = h(
      "a.stage",
      { href: searchFor({ like: written(image) }), draggable: "false", "aria-label": image.name },
      frame.element,
      image.offline && h("span.badge", {}, "Offline"),
    );
    this.score = h("span.score");
    this.marks = onMark && {
      right: markButton("right", "right", "Right"),
      wrong: markButton("wrong", "close", "Wrong"),
    };
    this.element = h(
      "div.tile",
      { role: "listitem" },
      this.link,
      iconButton("expand", "Details", onOpen, { kind: "plain.open", ...unfocusable }),
      h(
        "div.caption",
        {},
        this.score,
        h("span.clipped", { title: `${image.folder}\n${image.name}` }, image.name),
        Object.values(this.marks ?? {}),
      ),
    );
  }

  /** `verdict` is "right", "wrong", "example" or undefined. */
  show({ score }, verdict) {
    const isRanked = score !== undefined && verdict !== "right";
    this.score.textContent = verdict === "example" ? "Example" : isRanked ? score.toFixed(2) : "";
    this.element.dataset.verdict = verdict ?? "";
    for (const [name, button] of Object.entries(this.marks ?? {})) {
      button.ariaPressed = String(name === verdict);
    }
  }
}
