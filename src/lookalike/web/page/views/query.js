// A search as the address holds it, and as the API takes it.

import { Marks, parsed, written } from "../examples.js";

export class Query {
  constructor(params) {
    this.example = parsed(params.get("like"));
    this.text = params.get("text");
    this.category = params.get("category");
    this.by = params.get("by") ?? "all";
    this.folder = params.get("folder");
    this.marks = new Marks(params.getAll("mark"));
    this.isLocating = Boolean(this.example) && params.get("mode") === "locate";
    this.isEmpty = !(this.example || this.text || this.category);
  }

  get title() {
    if (this.isLocating) return "Where it appears";
    if (this.text) return `“${this.text}”`;
    if (this.category) return `More of ${this.category}`;
    return this.example.box ? "Similar regions" : "Similar images";
  }

  get right() {
    return [this.example ?? [], this.marks.all("right")].flat();
  }

  get wrong() {
    return this.marks.all("wrong");
  }

  verdictOf(hit) {
    return this.example && written(hit) === written(this.example) ? "example" : this.marks.of(hit);
  }

  request(top) {
    const { example, text, category, by, folder } = this;
    if (this.isLocating) return { path: "locate", body: { image: example, top, folder } };
    const examples = { images: this.right, unlike: this.wrong };
    return { path: "search", body: { ...examples, text, category, by, top, folder } };
  }
}
