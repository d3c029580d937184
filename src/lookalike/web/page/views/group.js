// One group of duplicates: its files side by side, and what will become of each.

import { openDetail } from "../detail.js";
import { fill, h, keyOf } from "../dom.js";
import { Frame } from "../frame.js";
import { button, iconButton } from "../parts.js";
import { bytes, count, dimensions } from "../words.js";
import { openComparison } from "./compare.js";
import { differingFolders } from "./paths.js";
import { confirmTrash, sizeOf } from "./trash.js";

/** `[title, explanation, what the first file is]` */
const KINDS = {
  identical: ["Identical files", "The same bytes", "Keeper"],
  copy: ["Copies", "The keeper shows all they do", "Keeper"],
  hardlink: ["One file with several names", "Deleting one frees no space"],
  symlink: ["Links to one file", "Deleting a link frees no space"],
  crop: ["Crops", "Parts cut from one picture", "Whole picture"],
  edit: ["Edits", "Each may show something of its own", "Likely original"],
  similar: ["Similar shots", "Each is a picture of its own", "Sharpest"],
};
const BADGES = { spare: "Spare", dismissed: "Not a duplicate", trashed: "In the trash" };

const mayHaveSpares = ({ kind }) => kind === "identical" || kind === "copy";
const isWide = ({ images }) => images.length > 2;

/** Groups that can free space come first, and pairs stand together so that they fill their rows. */
export const inReviewOrder = (groups) =>
  groups.toSorted((a, b) => mayHaveSpares(b) - mayHaveSpares(a) || isWide(b) - isWide(a));

export class GroupCard {
  #heading = h("h2.clipped");
  #reason = h("p.why");
  #files;

  constructor(group, review) {
    const folders = differingFolders(group.images);
    const canFree = mayHaveSpares(group);
    Object.assign(this, { group, review, canFree });
    this.trash = button(null, () => confirmTrash(review, [group]), { symbol: "trash" });
    this.#files = group.images.map((image, place) => this.#file(image, folders[place]));
    this.element = h(
      `section.group${isWide(group) ? ".wide" : ""}`,
      {},
      h("div.head", {}, this.#heading, this.trash),
      this.#reason,
      h(
        "div.files",
        {},
        this.#files.map((file) => file.element),
      ),
    );
    this.show();
  }

  show() {
    const { group, review } = this;
    const latest = review.latestOf(group);
    const [title, explanation, first] = KINDS[latest.kind];
    const spares = review.sparesOf([group]);
    const keeper = review.keeperOf(group);
    const reason = review.isChosen(keeper) ? "you chose it" : latest.reason;
    fill(this.#heading, title, h("span", {}, explanation));
    fill(this.#reason, first && [`${first}: `, h("strong", {}, keeper.name), `; ${reason}.`]);
    this.trash.classList.toggle("idle", !spares.length);
    this.trash.ariaLabel = `Move ${count(spares.length, "spare")} of ${keeper.name} to the trash`;
    this.trash.replaceChildren(this.trash.firstChild, bytes(sizeOf(spares)));
    for (const { image, element, badge, remark, dismiss } of this.#files) {
      const { role, reason: why } = review.roleOf(image, group);
      const stays = this.canFree && role === "stays" && "Stays";
      const texts = [
        role === "keeper" ? first : (BADGES[role] ?? stays),
        image.offline && "Offline",
      ];
      element.dataset.role = role;
      fill(badge, texts.filter(Boolean).join(" · "));
      fill(
        remark,
        stays && `Stays: ${why ?? "the keeper is not proved to show all that it does"}.`,
      );
      fill(dismiss, role === "dismissed" ? "Undo" : "Not a duplicate");
    }
  }

  #file(image, folder) {
    const { group, review } = this;
    const [badge, remark] = [h("span.badge"), h("span.quiet")];
    const isLinks = group.kind.endsWith("link");
    const small = (text, kind, action) => button(text, action, { kind: `link.${kind}` });
    const keep = this.canFree && small("Keep this", "keep", () => review.keep(image, group));
    const dismiss = small(null, "dismiss", () => review.dismiss(image, group));
    const details = iconButton("expand", "Details", () => this.#openDetail(image), {
      kind: "plain.open",
      tabindex: -1,
    });
    const picture = h(
      "button.picture",
      {
        type: "button",
        "aria-label": `Compare ${image.name}`,
        onclick: () => this.#compare(image),
      },
      h("span.stage", {}, new Frame(image).element, badge),
    );
    const keys = { k: keep, n: dismiss, t: this.trash, Delete: this.trash, " ": details };
    const onkeydown = (event) => {
      const target = keys[keyOf(event)];
      if (!target || (target === details && event.target !== picture)) return;
      event.preventDefault();
      if (target.checkVisibility({ visibilityProperty: true })) target.click();
    };
    // A pressed button may vanish, and would take the keyboard with it.
    const links = h("div.links", { onclick: () => picture.focus() }, keep, !isLinks && dismiss);
    const element = h(
      "div.file",
      { onkeydown, "data-file": image.file },
      picture,
      details,
      h("strong", {}, image.name),
      folder,
      h("span.quiet", {}, `${dimensions(image)} · ${bytes(image.size)}`),
      links,
      remark,
    );
    return { image, element, picture, badge, remark, dismiss };
  }

  #compare(image) {
    const { group, review } = this;
    const keeper = review.keeperOf(group);
    const isThere = (each) => each !== keeper && review.roleOf(each, group).role !== "trashed";
    const other = isThere(image) ? image : group.images.find(isThere);
    if (!other) return this.#openDetail(keeper);
    openComparison(keeper, other, {
      onKeep: this.canFree && (() => review.keep(other, group)),
      onDismiss:
        !group.kind.endsWith("link") &&
        review.roleOf(other, group).role !== "dismissed" &&
        (() => review.dismiss(other, group)),
    });
  }

  #openDetail(image) {
    const { images } = this.group;
    let place = images.indexOf(image);
    openDetail(image, {
      step: (by) => images[place + by] && images[(place += by)],
      onClose: () => this.#files[place].picture.focus(),
    });
  }
}
