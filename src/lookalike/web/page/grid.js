// A grid of any length. Only the rows near the screen exist, and the window scrolls it.

import { adoptDetail, openDetail, showVerdict } from "./detail.js";
import { h, keyOf, verdictOfKey } from "./dom.js";
import { named } from "./examples.js";
import { memory } from "./route.js";
import { Selection } from "./selection.js";
import { Tile } from "./tile.js";

const GAP = 12;
const CAPTION = 34;
const SPARE_ROWS = 1;
// Browsers cut off taller elements. A longer grid moves faster than its scroll bar instead.
const TALLEST = 8_000_000;

const range = (first, end) => Array.from({ length: end - first }, (_, step) => first + step);

export class Grid {
  #tiles = new Map();
  #places = [];
  #wantsFocus = false;
  #length = 0;
  #imageAt = () => undefined;
  #kept;
  #selection;
  #lastSelected;
  /** What `showList` was given, and how many of those have been on the screen. */
  images = [];
  seen = 0;

  /**
   * `onRange(first, end)` hears which places are on show. `verdictOf(image)` and
   * `onMark(image, verdict)` let tiles be marked. `rows` cuts the grid short. With `exportAs`, the
   * kind of its list, tiles can be selected. `extraOf(image)` adds to a tile's caption.
   */
  constructor({ label, signal, tileWidth = 200, rows = Infinity, exportAs, ...hooks }) {
    const onChange = () => this.draw({ focus: true });
    Object.assign(this, { tileWidth, rows, hooks });
    this.#kept = memory()[label] ??= {};
    this.#selection = exportAs && new Selection(exportAs, { signal, onChange });
    this.element = h("div.grid", { role: "list", "aria-label": label });
    this.element.classList.toggle("ranked", Boolean(hooks.onMark));
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    addEventListener("scroll", () => this.draw(), { signal, passive: true });
    addEventListener("resize", () => this.draw(), { signal });
  }

  /** The place of the keyboard, which Back finds again. */
  get #cursor() {
    return this.#kept.cursor ?? 0;
  }

  set #cursor(place) {
    this.#kept.cursor = place;
  }

  /** `imageAt(place)` may give nothing for an image that has not arrived. Call `draw` when it has. */
  show(length, imageAt) {
    const hadFocus = this.element.contains(document.activeElement);
    const pointedAt = this.#imageAt(this.#cursor);
    [this.#length, this.#imageAt] = [length, imageAt];
    const hasMoved = pointedAt && pointedAt.path !== imageAt(this.#cursor)?.path;
    if (length && (hasMoved || this.#kept.cursor === undefined)) {
      this.#cursor = this.#unmarkedFrom(this.#placeNearby(pointedAt) ?? this.#cursor);
    }
    this.draw({ focus: hadFocus });
  }

  showList(images) {
    this.images = images;
    this.show(images.length, (place) => images[place]);
  }

  get columns() {
    return this.#measure().columns;
  }

  /** Take the keyboard, unless the user has put it somewhere. */
  offerFocus() {
    if (document.activeElement === document.body) this.focus();
  }

  /** Take the keyboard, on the image with this id if that is in sight. */
  focus(id) {
    const inSight = this.#inSight();
    const wanted = inSight.find((place) => id && this.#imageAt(place)?.id === id);
    if (wanted !== undefined) this.#cursor = wanted;
    else if (inSight.length && !inSight.includes(this.#cursor)) this.#cursor = inSight[0];
    this.draw({ focus: true });
  }

  draw({ focus = false } = {}) {
    const { columns, length, width, rowHeight, passed, skipped } = this.#measure();
    const first = Math.max(0, Math.floor(passed / rowHeight) - SPARE_ROWS) * columns;
    const lastRow = Math.ceil((passed + innerHeight) / rowHeight) + SPARE_ROWS;
    const end = Math.min(length, lastRow * columns);
    this.#places = range(first, end);
    this.seen = Math.max(this.seen, end);
    if (length) this.#cursor = Math.min(this.#cursor, length - 1);
    this.#wantsFocus ||= focus;

    const kept = new Map();
    for (const place of length ? new Set([...this.#places, this.#cursor]) : []) {
      const image = this.#imageAt(place);
      if (!image) continue;
      const key = [named(image), image.offline].join();
      const tile = this.#tiles.get(key) ?? this.#newTile(image);
      const [x, y] = [(place % columns) * (width + GAP), Math.floor(place / columns) * rowHeight];
      kept.set(key, Object.assign(tile, { place }));
      tile.show(image, this.hooks.verdictOf?.(image), this.#selection?.has(image));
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
    if (this.hooks.onMark) showVerdict();
    if (this.#selection) queueMicrotask(() => adoptDetail((wanted) => this.#detailFor(wanted)));
  }

  /** The places whose tiles have their middle on the screen. */
  #inSight() {
    const { columns, length, rowHeight, passed } = this.#measure();
    const [first, end] = [passed, passed + innerHeight].map((y) => Math.round(y / rowHeight));
    return range(Math.max(0, first) * columns, Math.min(length, end * columns));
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
      onSelect: this.#selection && (({ shiftKey }) => this.#select(tile.place, shiftKey)),
      extra: this.hooks.extraOf?.(image),
    });
    for (const name of ["focusin", "pointerdown"]) {
      tile.element.addEventListener(name, () => (this.#cursor = tile.place));
    }
    return tile;
  }

  #open(place) {
    this.#cursor = place;
    openDetail(this.#imageAt(place), this.#asList());
  }

  #detailFor({ id, file }) {
    const isIt = (image) => image?.id === id && (!file || image.file === file);
    const places = [...this.#places, ...this.images.keys()];
    const place = places.find((each) => isIt(this.#imageAt(each)));
    if (place === undefined) return null;
    this.#cursor = place;
    return { image: this.#imageAt(place), list: this.#asList() };
  }

  #asList() {
    const step = (by) => {
      const neighbour = this.#imageAt(this.#cursor + by);
      if (neighbour) this.#moveTo(this.#cursor + by);
      return neighbour;
    };
    return { ...this.hooks, step, onClose: () => this.focus() };
  }

  /** With `isRange`, all from the place that was selected last. */
  #select(place, isRange) {
    const other = isRange ? (this.#lastSelected ?? place) : place;
    const images = range(Math.min(place, other), Math.max(place, other) + 1).map(this.#imageAt);
    this.#lastSelected = place;
    this.#selection.set(images.filter(Boolean), !this.#selection.has(this.#imageAt(place)));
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
    const key = keyOf(event);
    const act = image && this.#actionFor(event, image);
    if (key in steps) this.#moveTo(this.#cursor + steps[key]);
    else if (!act) return;
    // The wheel may have left the keyboard behind, and no key acts on a tile that is out of sight.
    else if (this.#inSight().includes(this.#cursor)) act();
    else if (this.#inSight().length) this.focus();
    else this.#moveTo(this.#cursor);
    event.preventDefault();
  }

  #actionFor(event, image) {
    const [key, verdict] = [keyOf(event), verdictOfKey(event)];
    const advancing = (action) => () => {
      action();
      this.#moveTo(this.#cursor + 1);
    };
    if (key === " ") return () => this.#open(this.#cursor);
    if (verdict && this.hooks.onMark) return advancing(() => this.hooks.onMark(image, verdict));
    if (key === "y" && this.hooks.onAccept) return advancing(() => this.hooks.onAccept(image));
    if (key === "x" && this.#selection) return () => this.#select(this.#cursor, event.shiftKey);
    if (key === "Escape" && this.#selection) return () => this.#selection.clear();
  }
}
