// An example is `{ id, file, box }`, as the API takes it. In the address it is ID.FILE@X,Y,W,H.
// Identical files share an id, and `file` says which was meant. It and the box may be left out.

export const written = ({ id, box }) => (box ? `${id}@${box}` : `${id}`);
export const named = ({ id, file, box }) => written({ id: file ? `${id}.${file}` : id, box });

const NAMED = /^(\d+|u[\da-f]+)(?:\.([\da-f]{16}))?(?:@(\d+(?:,\d+){3}))?$/;

/** Null for anything that is not an example. */
export function parsed(text) {
  const [, id, file, box] = text?.match(NAMED) ?? [];
  return id ? { id: Number(id) || id, file, box: box?.split(",").map(Number) ?? null } : null;
}

export const isIndexed = ({ id }) => typeof id === "number";

const VERDICTS = { r: "right", w: "wrong" };

/**
 * The marks of a search, as the list of what the user did, so that undo survives a reload.
 * An image has one mark, whatever box a later ranking finds in it.
 */
export class Marks {
  #latest;

  constructor(steps) {
    this.steps = steps.filter((step) => parsed(step.slice(1)));
    this.#replay();
  }

  /** Marking the same way twice takes the mark off. */
  toggle(example, verdict) {
    const step = this.of(example)?.verdict === verdict ? "c" : verdict[0];
    this.steps.push(step + written(example));
    this.#replay();
  }

  /** Gives the example of the step that was undone. */
  undo() {
    const step = this.steps.pop();
    this.#replay();
    return parsed(step?.slice(1));
  }

  /** `{ example, verdict }`, where the verdict is "right", "wrong" or undefined. */
  of({ id }) {
    return this.#latest.get(id);
  }

  all(verdict) {
    const marks = [...this.#latest.values()];
    return marks.filter((mark) => mark.verdict === verdict).map((mark) => mark.example);
  }

  #replay() {
    this.#latest = new Map();
    for (const step of this.steps) {
      const example = parsed(step.slice(1));
      this.#latest.set(example.id, { example, verdict: VERDICTS[step[0]] });
    }
  }
}
