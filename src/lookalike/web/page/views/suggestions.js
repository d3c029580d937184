// Accepting the class that an audit suggests for an image. It becomes a label; no file is moved.

import { send } from "../api.js";
import { fill, h } from "../dom.js";
import { icon } from "../icons.js";
import { button } from "../parts.js";
import { save } from "./saving.js";

export class Suggestions {
  #saving = new Set();
  #accepted = new Map();
  #done = [];
  #onChange;

  constructor(onChange) {
    this.#onChange = onChange;
  }

  verdictOf(finding) {
    if (this.#saving.has(finding.id)) return "saving";
    return this.#isAccepted(finding) ? "right" : undefined;
  }

  /** Accepting it again takes that back. */
  toggle(finding) {
    if (this.#saving.has(finding.id)) return;
    this.#done.push(finding);
    this.#set(finding, !this.#isAccepted(finding));
  }

  /** Gives the finding that is put back. */
  undo() {
    const finding = !this.#saving.size && this.#done.pop();
    if (finding) this.#set(finding, !this.#isAccepted(finding));
    return finding;
  }

  buttonFor(finding) {
    const { suggestion } = finding;
    const accept = button(null, () => this.toggle(finding), { kind: "accept", tabindex: -1 });
    accept.ariaLabel = accept.title = `Label as ${suggestion}`;
    fill(accept, icon("right"), h("span.clipped", {}, suggestion));
    return accept;
  }

  #isAccepted({ id, labelled, suggestion }) {
    return this.#accepted.get(id) ?? labelled.includes(suggestion);
  }

  /** If the doubted class is a label too, that is marked wrong, and right again on the way back. */
  async #set({ id, suggestion, filed_as: filedAs, labelled }, isAccepted) {
    const images = [{ id }];
    const [own, doubted] = isAccepted ? ["labels", "unlike"] : ["labels/remove", "images"];
    this.#saving.add(id);
    this.#onChange();
    await save(async () => {
      await send(own, { body: { category: suggestion, images } });
      if (labelled.includes(filedAs)) {
        await send("labels", { body: { category: filedAs, [doubted]: images } });
      }
      this.#accepted.set(id, isAccepted);
    });
    this.#saving.delete(id);
    this.#onChange();
  }
}
