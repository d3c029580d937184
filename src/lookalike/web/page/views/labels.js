// A category's labels, as marks on images. A mark shows as made only once it is stored.

import { ask, send } from "../api.js";
import { presentName, refreshStatus } from "../status.js";
import { save } from "./saving.js";

// A box is the one that was marked wrong if they share this much of the smaller.
const SAME_REGION = 0.3;

export class Labels {
  all = [];
  #name;
  #byImage = new Map();
  #unsaved = [];
  #done = [];
  #onChange;

  /** `onChange(isSettled)` hears of each mark, when it is made and when its saving has ended. */
  constructor(name, onChange) {
    [this.#name, this.#onChange] = [name, onChange];
  }

  get name() {
    return (this.#name = presentName(this.#name));
  }

  get canUndo() {
    return this.#done.length > 0;
  }

  /** Gives what `take` takes, so that an answer which a later mark has overtaken can be dropped. */
  read(signal) {
    return this.#following(() => ask("labels", { query: { category: this.name }, signal }));
  }

  take(labels) {
    this.all = labels;
    this.#byImage = Map.groupBy(labels, (label) => label.id);
  }

  /** "right", "wrong", "saving" or undefined. */
  verdictOf(image) {
    const label = this.#on(image, this.#intended(image.id));
    const isSaving = this.#unsaved.some((each) => each === label || isSame(each, image));
    return isSaving ? "saving" : verdictIn(label);
  }

  /** Marking the same way twice takes the mark off. */
  mark(image, verdict) {
    const labels = this.#intended(image.id);
    const label = this.#on(image, labels);
    const isOff = verdictIn(label) === verdict;
    const { id, box } = isOff || !image.box ? (label ?? image) : image;
    const example = { id, box: box ?? null };
    this.#done.push({ ...example, positive: labels.find((e) => isSame(e, example))?.positive });
    this.#save({ ...example, positive: isOff ? undefined : verdict === "right" });
  }

  /** Gives the label that is put back. */
  undo() {
    const label = this.#done.pop();
    if (label) this.#save(label);
    return label;
  }

  /** Boxes shift as the category learns, so the label on an image need not have its very box. */
  #on(image, labels) {
    const covers = ({ box }) => !box || !image.box || sharedPart(box, image.box) > SAME_REGION;
    return (
      labels.find((label) => isSame(label, image)) ??
      labels.find((label) => label.positive && !(label.box && image.box)) ??
      labels.find((label) => !label.positive && covers(label) && (image.box || !label.box))
    );
  }

  #intended(id) {
    const changes = this.#unsaved.filter((change) => change.id === id);
    return changes.reduce(withChange, this.#byImage.get(id) ?? []);
  }

  async #save(change) {
    const { id, box, positive } = change;
    const examples = { [positive === false ? "unlike" : "images"]: [{ id, box }] };
    const request = () =>
      positive === undefined
        ? send("labels/remove", { body: { category: this.name, ...examples } })
        : send("labels", { body: { category: this.name, ...examples, existing: this.#exists } });
    this.#unsaved.push(change);
    this.#onChange(false);
    await save(async () => {
      await this.#following(request);
      this.#byImage.set(id, withChange(this.#byImage.get(id) ?? [], change));
    });
    this.#unsaved = this.#unsaved.filter((each) => each !== change);
    this.#onChange(!this.#unsaved.length);
  }

  /** A category ends with its last label, and then the next one may begin it again. */
  get #exists() {
    return [...this.#byImage.values()].some((labels) => labels.length);
  }

  /** Another tab may have renamed the category. Then the request is made again. */
  async #following(request) {
    const name = this.name;
    try {
      return await request();
    } catch (error) {
      if (error.status === 409) await refreshStatus();
      if (this.name === name) throw error;
      return request();
    }
  }
}

const isSame = (a, b) => a.id === b.id && String(a.box ?? "") === String(b.box ?? "");
const verdictIn = (label) => label && (label.positive ? "right" : "wrong");

function withChange(labels, change) {
  const others = labels.filter((label) => !isSame(label, change));
  return change.positive === undefined ? others : [...others, change];
}

function sharedPart(a, b) {
  const [across, down] = [0, 1].map((axis) => {
    const end = Math.min(a[axis] + a[axis + 2], b[axis] + b[axis + 2]);
    return Math.max(0, end - Math.max(a[axis], b[axis]));
  });
  return (across * down) / Math.min(a[2] * a[3], b[2] * b[3]);
}
