// A list too long to fetch whole. Its grid gets a page at a time, as that comes in sight.

import { ask } from "../api.js";
import { Grid } from "../grid.js";

const PAGE = 200;
// Pages beyond this many are forgotten, the oldest first.
const KEPT_PAGES = 50;

export class Pages {
  #pages = new Map();
  #edition = 0;
  #isFetching = false;

  /** `request` is `{ path, query }`, of a route that takes an offset and a limit. */
  constructor(request, { signal, onError }) {
    const onRange = (first, end) => this.#fetch(first, end);
    Object.assign(this, { request, signal, onError });
    this.grid = new Grid({ label: "Images", exportAs: "images", signal, onRange });
  }

  /** The images on show stay until they have been fetched again. */
  show(length) {
    this.#edition++;
    this.grid.show(length, (place) => this.#pages.get(pageOf(place))?.images[place % PAGE]);
  }

  /** One request at a time, so that a fling fetches where it ends and not all that it passes. */
  async #fetch(first, end) {
    const [pages, edition, signal] = [this.#pages, this.#edition, this.signal];
    const page = [first, end - 1].map(pageOf).find((each) => pages.get(each)?.edition !== edition);
    if (this.#isFetching || first >= end || page === undefined) return;
    this.#isFetching = true;
    try {
      const query = { ...this.request.query, offset: page * PAGE, limit: PAGE };
      const images = await ask(this.request.path, { query, signal });
      pages.delete(page);
      pages.set(page, { edition, images });
      if (pages.size > KEPT_PAGES) pages.delete(pages.keys().next().value);
    } catch (error) {
      this.grid.showList([]);
      this.onError(error);
    }
    this.#isFetching = false;
    this.grid.draw();
  }
}

const pageOf = (place) => Math.floor(place / PAGE);
