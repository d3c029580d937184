// Keeps tiles where they are while the user marks them. A new ranking takes effect at once below
// what has been seen, and above that when the mouse has left, or when the user asks for it.

import { h } from "../dom.js";
import { button } from "../parts.js";

// The mouse may stray outside for this long between two marks.
const AWAY_MS = 600;

export class Steady {
  #latest = new Map();
  #isHeld = false;
  #timer;
  #keyOf;
  #above;

  /**
   * `above` is what lies over `grid`, whose changes of height must not move it either.
   * `keyOf(image)` says which images of two rankings are the same.
   */
  constructor(grid, above, { signal, keyOf = (image) => image.path }) {
    const onMouse = (action) => (event) => event.pointerType === "mouse" && action();
    const leave = () => {
      const isCovered = () => document.querySelector("dialog[open]");
      this.#timer = setTimeout(() => signal.aborted || isCovered() || this.release(), AWAY_MS);
    };
    this.#keyOf = keyOf;
    this.#above = h("div.above", {}, above);
    this.element = h(
      "div",
      { onpointerenter: onMouse(() => this.hold()), onpointerleave: onMouse(leave) },
      this.#above,
      grid.element,
    );
    this.rankAgain = () => {
      this.release();
      grid.focus();
    };
    this.button = button("Rank again", this.rankAgain, {
      symbol: "refresh",
      kind: "brief",
      disabled: true,
    });
  }

  hold() {
    clearTimeout(this.#timer);
    this.#isHeld = true;
  }

  release() {
    this.#isHeld = false;
    this.#above.style.minHeight = "";
    for (const [grid, images] of this.#latest) this.show(grid, images);
  }

  /** Make a `change` to what lies above, and keep the tiles where they are on the screen. */
  still(change) {
    const height = () => this.#above.getBoundingClientRect().height;
    const before = height();
    const isSeen = [...this.#latest.keys()].some((grid) => grid.images.length);
    if (this.#isHeld && isSeen) this.#above.style.minHeight = `${before}px`;
    change();
    if (this.#isHeld && isSeen) scrollBy(0, height() - before);
  }

  show(grid, images) {
    this.#latest.set(grid, images);
    if (!this.#isHeld) grid.seen = 0;
    grid.showList(this.#isHeld ? this.#joined(grid.images.slice(0, grid.seen), images) : images);
    this.button.disabled = [...this.#latest].every(([each, latest]) =>
      each.images.every((image, place) => image === latest[place]),
    );
  }

  /** Lengthen the list with the new images of a longer ranking. */
  extend(grid, images) {
    this.show(grid, this.#joined(this.#latest.get(grid) ?? [], images));
  }

  #joined(first, rest) {
    const known = new Set(first.map(this.#keyOf));
    return [...first, ...rest.filter((image) => !known.has(this.#keyOf(image)))];
  }
}
