// The images that the user has picked from a grid, and the bar that exports them.

import { fill, h } from "./dom.js";
import { named } from "./examples.js";
import { exportButton } from "./export.js";
import { button, dock } from "./parts.js";
import { memory } from "./route.js";
import { number } from "./words.js";

export class Selection {
  #images = (memory().selected ??= new Map());
  #count = h("span");
  #bar;
  #onChange;

  /** `kind` names the list in an export. */
  constructor(kind, { signal, onChange }) {
    const exporter = () => ({ results: [...this.#images.values()] });
    this.#onChange = onChange;
    this.#bar = dock(
      "Selection",
      signal,
      this.#count,
      button("Clear", () => this.clear()),
      exportButton(kind, exporter, "Export these"),
    );
    this.#show();
  }

  has(image) {
    return this.#images.has(named(image));
  }

  set(images, isSelected) {
    for (const image of images) {
      if (isSelected) this.#images.set(named(image), image);
      else this.#images.delete(named(image));
    }
    this.#show();
    this.#onChange();
  }

  clear() {
    this.set([...this.#images.values()], false);
  }

  #show() {
    this.#bar.hidden = !this.#images.size;
    fill(this.#count, `${number(this.#images.size)} selected`);
  }
}
