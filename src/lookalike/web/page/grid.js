// A grid of any length. Only the rows near the screen exist, and the window scrolls it.

import { openDetail } from "./detail.js";
import { h } from "./dom.js";
import { written } from "./examples.js";
import { Tile } from "./tile.js";

const GAP = 12;
const CAPTION = 34;
const SPARE_ROWS = 1;
// Browsers cut off taller elements. A longer grid moves faster than its scroll bar instead.
const TALLEST = 8_000_000;
const VERDICT_KEYS = { y: "right", n: "wrong" };

export class Grid {
  #tiles = new Map();
  #places = [];
  #wantsFocus = false;
  #length = 0;
  #imageAt = () => undefined;
  #cursor = 0;

  /**
   * `onRange(first, end)` hears which places are on show. `verdictOf(image)` and
   * `onMark(image, verdict)` let tiles be marked. `rows` cuts the grid short.
   */
  constructor({ label, signal, tileWidth = 200, rows = Infinity, ...hooks }) {
    Object.assign(this, { tileWidth, rows, hooks });
    this.element = h("div.grid", { role: "list", "aria-label": label });
    this.element.classList.toggle("ranked", Boolean(hooks.onMark));
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    addEventListener("scroll", () => this.draw(), { signal, passive: true });
    addEventListener("resize", () => this.draw(), { signal });
  }

  /** `imageAt(place)` may give nothing for an image that has not arrived. Call `draw` when it has. */
  show(length, imageAt) {
    const hadFocus = this.element.contains(document.activeElement);
    const pointedAt = this.#imageAt(this.#cursor);
    [this.#length, this.#imageAt] = [length, imageAt];
    this.#cursor = this.#unmarkedFrom(this.#placeNearby(pointedAt) ?? this.#cursor);
    this.draw({ focus: hadFocus });
  }

  showList(images) {
    this.show(images.length, (place) => images[place]);
  }

  get columns() {
    return this.#measure().columns;
  }

  /** Take the keyboard, unless the user has put it somewhere. */
  offerFocus() {
    if (document.activeElement === document.body) this.draw({ focus: true });
  }

  draw({ focus = false } = {}) {
    const { columns, length, width, rowHeight, passed, skipped } = this.#measure();
    const first = Math.max(0, Math.floor(passed / rowHeight) - SPARE_ROWS) * columns;
    const lastRow = Math.ceil((passed + innerHeight) / rowHeight) + SPARE_ROWS;
    const end = Math.min(length, lastRow * columns);
    this.#places = Array.from({ length: end - first }, (_, step) => first + step);
    this.#cursor = Math.max(0, Math.min(this.#cursor, length - 1));
    this.#wantsFocus ||= focus;

    const kept = new Map();
    for (const place of length ? new Set([...this.#places, this.#cursor]) : []) {
      const image = this.#imageAt(place);
      if (!image) continue;
      const key = [image.path, written(image), image.offline].join();
      const tile = this.#tiles.get(key) ?? this.#newTile(image);
      const [x, y] = [(place % columns) * (width + GAP), Math.floor(place / columns) * rowHeight];
      kept.set(key, Object.assign(tile, { place }));
      tile.show(image, this.hooks.verdictOf?.(image));
      tile.link.tabIndex = place === this.#cursor ? 0 : -1;
      Object.assign(tile.element, { ariaPosInSet: place + 1, ariaSetSize: length });
      tile.element.style.translate = `${x}px ${y - skipped}px`;
      if (!tile.element.isConnected) this.element.append(tile.element);
      if (this.#wantsFocus && place === this.#cursor) {
        this.#wantsFocus = false;
        tile.link.focus({ preventScroll: true });
      }
    }
    for (const [key, tile] of this.#tiles) if (!kept.has(key)) tile.element.remove();
    this.#tiles = kept;
    this.hooks.onRange?.(first, end);
  }

  /** Size the grid, and say how much of it has `passed` the top of the screen. */
  #measure() {
    const { width: room, top } = this.element.getBoundingClientRect();
    const least = Math.min(this.tileWidth, this.tileWidth * (room / 480));
    const columns = Math.max(1, Math.floor((room + GAP) / (least + GAP)));
    const width = (room + GAP) / columns - GAP;
    const rowHeight = Math.round(width * 0.8) + CAPTION + GAP;
    const length = Math.min(this.#length, this.rows * columns);
    const fullHeight = Math.ceil(length / columns) * rowHeight;
    const height = Math.min(fullHeight, TALLEST);
    const speed = fullHeight > height ? (fullHeight - innerHeight) / (height - innerHeight) : 1;
    const skipped = Math.min(Math.max(0, -top) * (speed - 1), fullHeight - height);
    this.element.style.height = `${height}px`;
    this.element.style.setProperty("--tile-width", `${width}px`);
    this.element.style.setProperty("--tile-height", `${rowHeight - GAP}px`);
    return { columns, length, width, rowHeight, speed, skipped, passed: skipped - top };
  }

  #newTile(image) {
    const tile = new Tile(image, {
      onOpen: () => this.#open(tile.place),
      onMark: this.hooks.onMark && ((verdict) => this.hooks.onMark(image, verdict)),
    });
    tile.link.addEventListener("focus", () => (this.#cursor = tile.place));
    return tile;
  }

  #open(place) {
    openDetail(this.#imageAt(place), (step) => {
      const neighbour = this.#imageAt(place + step);
      if (neighbour) this.#moveTo((place += step));
      return neighbour;
    });
  }

  /** The keyboard stays on its image through a new ranking, unless that has gone out of sight. */
  #placeNearby(image) {
    return this.#places.find((place) => image && this.#imageAt(place)?.path === image.path);
  }

  #unmarkedFrom(start) {
    for (let place = start; this.hooks.verdictOf && place < this.#length; place++) {
      if (!this.hooks.verdictOf(this.#imageAt(place))) return place;
    }
    return start;
  }

  #moveTo(place) {
    const { columns, length, rowHeight, speed, passed, skipped } = this.#measure();
    this.#cursor = Math.max(0, Math.min(place, length - 1));
    const top = Math.floor(this.#cursor / columns) * rowHeight - passed;
    const margin = Math.min(rowHeight / 2, 100); // Clear of the bars that stay on the screen.
    const [above, below] = [top - margin, top + rowHeight + margin - innerHeight];
    const wanted = passed + (above < 0 ? above : Math.max(0, below));
    if (wanted !== passed) scrollBy(0, Math.min(wanted, wanted / speed) - (passed - skipped));
    this.draw({ focus: true });
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const { columns, rowHeight } = this.#measure();
    const screenful = columns * Math.max(1, Math.floor(innerHeight / rowHeight) - 1);
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      ArrowUp: -columns,
      ArrowDown: columns,
      PageUp: -screenful,
      PageDown: screenful,
      Home: -Infinity,
      End: Infinity,
    };
    const image = this.#imageAt(this.#cursor);
    const verdict = this.hooks.onMark && VERDICT_KEYS[event.key.toLowerCase()];
    if (event.key in steps) this.#moveTo(this.#cursor + steps[event.key]);
    else if (image && event.key === " " && event.target.matches("a")) this.#open(this.#cursor);
    else if (image && verdict) {
      this.hooks.onMark(image, verdict);
      this.#moveTo(this.#cursor + 1);
    } else return;
    event.preventDefault();
  }
}
