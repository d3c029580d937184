// An example is `{ id, box }`, as the API takes it. In the address it is ID or ID@X,Y,W,H.

export const written = ({ id, box }) => (box ? `${id}@${box}` : `${id}`);

/** Null for anything that is not an example. */
export function parsed(text) {
  const [, id, box] = text?.match(/^(\d+|u[\da-f]+)(?:@(\d+(?:,\d+){3}))?$/) ?? [];
  return id ? { id: Number(id) || id, box: box?.split(",").map(Number) ?? null } : null;
}

export const isIndexed = ({ id }) => typeof id === "number";

/** The marks of a search, as the list of what the user did, so that undo survives a reload. */
export class Marks {
  constructor(steps) {
    this.steps = steps.filter((step) => parsed(step.slice(1)));
  }

  /** Marking the same way twice takes the mark off. */
  toggle(example, verdict) {
    const step = this.of(example) === verdict ? "c" : verdict[0];
    this.steps.push(step + written(example));
  }

  undo() {
    return this.steps.pop();
  }

  /** "right", "wrong" or undefined. */
  of(example) {
    const last = this.steps.findLast((step) => step.slice(1) === written(example));
    return { r: "right", w: "wrong" }[last?.[0]];
  }

  all(verdict) {
    const marked = new Set(this.steps.map((step) => step.slice(1)));
    return [...marked].map(parsed).filter((example) => this.of(example) === verdict);
  }
}
