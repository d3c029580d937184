// A picture at its own proportions, with a box that is shown on it or dragged over it.

import { thumbnailOf } from "./api.js";
import { h } from "./dom.js";

// In pixels of the screen: a thinner drag makes no box, and a pointer that slips further no click.
const LEAST_DRAG = 8;
const SLIP = 24;

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

export class Frame {
  /** `image` has the id, width and height. Boxes are in pixels of the original. */
  constructor(image, box = image.box) {
    this.image = image;
    this.outline = h("div.box");
    const picture = h("img", { loading: "lazy", alt: "", draggable: "false" });
    picture.src = thumbnailOf(image.id);
    this.element = h("div.frame", {}, picture, this.outline);
    this.element.style.setProperty("--ratio", image.width / image.height);
    this.show(box);
  }

  show(box) {
    this.box = box;
    this.outline.hidden = !box;
    if (!box) return;
    const { width, height } = this.image;
    ["left", "top", "width", "height"].forEach((side, place) => {
      this.outline.style[side] = `${(100 * box[place]) / (place % 2 ? height : width)}%`;
    });
  }

  /** Move the box, or change its size, by shares of the picture. It stays on the picture. */
  nudge(across, down, { resize }) {
    const { width, height } = this.image;
    const [dx, dy] = [across * width, down * height].map(
      (d) => Math.sign(d) * Math.ceil(Math.abs(d)),
    );
    const [x, y, w, h] = this.box;
    this.show(
      resize
        ? [x, y, clamp(w + dx, 1, width - x), clamp(h + dy, 1, height - y)]
        : [clamp(x + dx, 0, width - w), clamp(y + dy, 0, height - h), w, h],
    );
  }

  /**
   * Let the user drag a box, from anywhere in `area`. It is clipped to the picture.
   * A finger scrolls instead, unless `touch` is set.
   */
  onDrag(area, listener, { touch = false } = {}) {
    area.addEventListener("pointerdown", (start) => {
      const isControl = start.target.closest("button, video");
      if (start.button || isControl || (start.pointerType === "touch" && !touch)) return;
      const before = this.box;
      const drag = new AbortController();
      const on = (name, handler) => addEventListener(name, handler, { signal: drag.signal });
      const boxTo = (end) =>
        Math.min(Math.abs(end.x - start.x), Math.abs(end.y - start.y)) >= LEAST_DRAG &&
        this.#between(start, end);
      const finish = (end) => {
        const box = end && boxTo(end);
        drag.abort();
        this.show(box || before);
        if (box || (end && Math.hypot(end.x - start.x, end.y - start.y) > SLIP)) swallowClick();
        if (box) listener(box);
      };
      on("pointermove", (event) => this.show(boxTo(event) || before));
      on("pointerup", finish);
      on("pointercancel", () => finish());
    });
  }

  /** Null for a drag that misses the picture. */
  #between(start, end) {
    const area = this.element.getBoundingClientRect();
    const span = (axis, side) => {
      const length = this.image[side];
      const [low, high] = [start, end]
        .map((point) => Math.round(clamp((point[axis] - area[axis]) / area[side], 0, 1) * length))
        .sort((a, b) => a - b);
      return [low, high - low];
    };
    const [[x, width], [y, height]] = [span("x", "width"), span("y", "height")];
    return width && height ? [x, y, width, height] : null;
  }
}

/** The end of a drag is also a click on whatever holds the picture. */
function swallowClick() {
  const swallow = (event) => event.preventDefault();
  addEventListener("click", swallow, true);
  setTimeout(() => removeEventListener("click", swallow, true));
}
