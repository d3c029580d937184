// A search as the address holds it, and as the API takes it.

import { ask } from "../api.js";
import { Marks, parsed } from "../examples.js";
import { amend, scopeOf } from "../route.js";
import { presentName } from "../status.js";

export class Query {
  #category;
  #gone = new Set();
  #saved;

  constructor(params) {
    this.example = parsed(params.get("like"));
    this.text = params.get("text");
    this.#category = params.get("category");
    this.by = params.get("by") ?? "all";
    this.scope = scopeOf(params);
    this.marks = new Marks(params.getAll("mark"));
    this.isLocating = Boolean(this.example) && params.get("mode") === "locate";
    this.isEmpty = !(this.example || this.text || this.category || this.right.length);
  }

  get category() {
    return this.#category && presentName(this.#category);
  }

  get title() {
    if (this.isLocating) return "Where it appears";
    if (this.text) return `“${this.text}”`;
    if (this.category) return `More of ${this.category}`;
    return this.example?.box ? "Similar regions" : "Similar images";
  }

  get right() {
    return this.#present([this.example ?? [], this.marks.all("right")].flat());
  }

  get wrong() {
    return this.#present(this.marks.all("wrong"));
  }

  /** How many images have this mark. The example has none. */
  count(verdict) {
    return this.#present(this.marks.all(verdict)).length;
  }

  verdictOf(hit) {
    if (hit.id === this.example?.id) return "example";
    return this.marks.of(hit)?.verdict ?? this.#saved?.get(hit.id);
  }

  mark(hit, verdict) {
    if (this.verdictOf(hit) !== "example") this.marks.toggle(hit, verdict);
    amend({ mark: this.marks.steps });
  }

  /** Gives the example whose mark was undone. */
  undo() {
    const example = this.marks.undo();
    amend({ mark: this.marks.steps });
    return example;
  }

  /** Gives the example and the marked images, and from now on leaves out any that have gone. */
  async lookUp(signal) {
    const images = [this.example ?? [], this.marks.all("right"), this.marks.all("wrong")].flat();
    const found = await ask("images/lookup", { body: { images }, signal });
    this.#gone = new Set(images.map(({ id }) => id));
    for (const { id } of found) this.#gone.delete(id);
    return found;
  }

  /** What must be known before `hits` or `suggestions` is asked. */
  async prepare(signal) {
    if (this.marks.steps.length) await this.lookUp(signal);
    if (!this.category || this.#saved) return;
    const labels = await ask("labels", { query: { category: this.category }, signal });
    labels.sort((a, b) => a.positive - b.positive); // A right box outweighs a wrong one beside it.
    this.#saved = new Map(labels.map(({ id, positive }) => [id, positive ? "right" : "wrong"]));
  }

  /** `hasMore` says whether a larger `top` might give more. */
  async hits(top, signal) {
    const body = this.isLocating ? { image: this.example, ...this.scope } : this.#body();
    const found = await ask(this.isLocating ? "locate" : "search", {
      body: { ...body, top },
      signal,
    });
    return { hits: this.isLocating ? found : this.#asMarked(found), hasMore: found.length >= top };
  }

  async suggestions(top, signal) {
    const found = this.isLocating
      ? []
      : await ask("suggest", { body: { ...this.#body(), top }, signal });
    return found.filter((hit) => !this.verdictOf(hit));
  }

  /** With nothing left to search for, the example is sent, and the server says that it has gone. */
  #body() {
    const { example, text, category, by, right } = this;
    const images = right.length || !example ? right : [example];
    return { images, unlike: this.wrong, text, category, by, ...this.scope };
  }

  /** The library takes a wrong box to say nothing of the rest of its image. The user means all. */
  #asMarked(hits) {
    const kept = hits.filter((hit) => this.verdictOf(hit) !== "wrong");
    const boxOf = (hit) => this.verdictOf(hit) === "right" && this.marks.of(hit)?.example.box;
    return kept.map((hit) => ({ ...hit, box: boxOf(hit) || hit.box }));
  }

  #present(examples) {
    return examples.filter(({ id }) => !this.#gone.has(id));
  }
}
