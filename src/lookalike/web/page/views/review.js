// The state of a review of duplicates: the groups, the plan for their spares, and the user's choices.

import { ask, send } from "../api.js";
import { named, parsed } from "../examples.js";
import { amend, scopeOf } from "../route.js";
import { refreshStatus } from "../status.js";

export class Review {
  /** The groups as they were first found. They keep their places, whatever the user decides. */
  groups = [];
  /** The groups as they are now. */
  remaining = [];
  isBusy = false;
  #latest = new Map();
  #spares = new Map();
  #left = new Map();
  #trashed = new Set();
  #dismissed = [];
  #undos = [];
  #queue = Promise.resolve();
  #request;
  #signal;
  #onChange;

  constructor(params, signal, onChange) {
    const keep = params
      .getAll("keep")
      .map(parsed)
      .filter((each) => each?.file);
    this.#request = { ...scopeOf(params), kind: params.getAll("kind") };
    this.#keep = keep;
    [this.#signal, this.#onChange] = [signal, onChange];
  }

  async start() {
    this.groups = await this.#load();
  }

  get canUndo() {
    return this.#undos.length > 0;
  }

  /** The group that these files formed last, which may have another kind or first file. */
  latestOf(group) {
    return this.#latest.get(group) ?? group;
  }

  keeperOf(group) {
    const { file } = this.latestOf(group).images[0];
    return group.images.find((image) => image.file === file) ?? group.images[0];
  }

  isChosen(image) {
    return this.#keep.some(({ file }) => file === image.file);
  }

  /** `{ role, keeper, reason }`. The role is keeper, spare, stays, dismissed or trashed. */
  roleOf(image, group) {
    const path = this.#spares.get(image.file)?.keeper;
    const keeper = group.images.find((each) => each.path === path);
    if (this.#trashed.has(image.file)) return { role: "trashed" };
    if (image === this.keeperOf(group)) return { role: "keeper" };
    if (this.#dismissal(image, group)) return { role: "dismissed" };
    return keeper
      ? { role: "spare", keeper }
      : { role: "stays", reason: this.#left.get(image.file) };
  }

  /** `{ image, keeper }` for each file of these groups that may go. */
  sparesOf(groups) {
    const all = groups.flatMap((group) =>
      group.images.map((image) => ({ image, ...this.roleOf(image, group) })),
    );
    const spares = all.filter(({ role }) => role === "spare");
    return [...new Map(spares.map((spare) => [spare.image.file, spare])).values()];
  }

  keep(image, group) {
    return this.#change(() => {
      const before = this.#keep;
      const others = before.filter(({ file }) => !group.images.some((e) => e.file === file));
      this.#choose([...others, image]);
      this.#undos.push({ image, act: () => this.#choose(before) });
    });
  }

  /** Say that an image is no duplicate of its group's keeper, or take that back. */
  dismiss(image, group) {
    return this.#change(async () => {
      const earlier = this.#dismissal(image, group);
      const pair = earlier ?? { group, images: [image.id, this.keeperOf(group).id] };
      await this.#setDismissed(pair, !earlier);
      this.#undos.push({ image, act: () => this.#setDismissed(pair, Boolean(earlier)) });
    });
  }

  /** Resolves to the image that the undone step concerned. */
  undo() {
    return this.#change(async () => {
      await this.#undos.at(-1)?.act();
      return this.#undos.pop()?.image;
    });
  }

  /** Resolves to the spares that were moved, and those that were `left` with their reasons. */
  trash(spares) {
    return this.#change(async () => {
      const pairs = spares.map(({ image, keeper }) => ({ file: image.file, keeper: keeper.file }));
      const body = { spares: pairs, folder: this.#request.folder, keep: this.#keep };
      const done = await ask("dedupe", { body });
      for (const { file } of done.spares) this.#trashed.add(file);
      await refreshStatus();
      return done;
    });
  }

  /** Resolves when the plan takes in all that the user has decided. */
  settled() {
    return this.#queue;
  }

  get #keep() {
    return this.#request.keep;
  }

  set #keep(images) {
    this.#request.keep = images.map(({ id, file }) => ({ id, file }));
  }

  #choose(images) {
    this.#keep = images;
    if (!this.#signal.aborted) amend({ keep: images.map(named) });
  }

  #dismissal(image, group) {
    return this.#dismissed.find((pair) => pair.group === group && pair.images[0] === image.id);
  }

  async #setDismissed(pair, isDismissed) {
    await send("duplicates/distinct", { body: { images: pair.images, undo: !isDismissed } });
    this.#dismissed = this.#dismissed.filter((each) => each !== pair);
    if (isDismissed) this.#dismissed.push(pair);
  }

  /** One at a time. No spare is offered from a plan that a change has overtaken. */
  #change(act) {
    const done = this.#queue.then(async () => {
      this.isBusy = true;
      this.#onChange();
      try {
        const result = await act();
        this.#spares = new Map();
        await this.#load();
        return result;
      } finally {
        this.isBusy = false;
        this.#onChange();
      }
    });
    this.#queue = done.catch(() => {});
    return done;
  }

  async #load() {
    const options = { body: this.#request, signal: this.#signal };
    const { groups, spares, left } = await ask("duplicates/review", options);
    this.#spares = new Map(spares.map((spare) => [spare.file, spare]));
    this.#left = new Map(left.map(({ file, reason }) => [file, reason]));
    const groupsOf = Map.groupBy(
      groups.flatMap((group) => group.images.map(({ file }) => ({ file, group }))),
      ({ file }) => file,
    );
    for (const group of this.groups) {
      this.#latest.set(group, successorOf(group, groupsOf) ?? this.latestOf(group));
    }
    return (this.remaining = groups);
  }
}

/** The new group that has most of an old one's files, if it has two. */
function successorOf(old, groupsOf) {
  const near = old.images.flatMap(({ file }) => groupsOf.get(file) ?? []);
  const shared = [...Map.groupBy(near, ({ group }) => group)].filter(([, files]) => files[1]);
  const score = ([group, files]) => files.length + (group.kind === old.kind ? 0.5 : 0);
  return shared.sort((a, b) => score(b) - score(a))[0]?.[0];
}
