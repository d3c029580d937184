// Groups of files that show one picture, side by side. Nothing here deletes a file.

import { ask } from "../api.js";
import { openDetail } from "../detail.js";
import { fill, h } from "../dom.js";
import { exportButton } from "../export.js";
import { folderButton } from "../folders.js";
import { Frame } from "../frame.js";
import { load, message, toolbar } from "../parts.js";
import { status } from "../status.js";
import { bytes, count, dimensions } from "../words.js";
import { gradually } from "./gradually.js";

/** `[title, explanation, what the first file is]` */
const KINDS = {
  identical: ["Identical files", "The same bytes"],
  hardlink: ["One file with several names", "Deleting one frees no space"],
  symlink: ["Links to one file", "Deleting a link frees no space"],
  copy: ["Copies", "The first shows everything that the others show", "Likely original"],
  crop: ["Crops", "Parts cut from one picture", "Whole picture"],
  edit: ["Edits", "One picture, changed. Each may show something of its own", "Likely original"],
};

export default function duplicates({ root, params, signal }) {
  const query = { folder: params.get("folder") };
  const [summary, place] = [h("p"), h("div")];
  const title = h("div", {}, h("h1", {}, "Duplicates"), summary);
  const exporter = exportButton("duplicates", () => ({ path: "duplicates", query }));
  fill(root, toolbar(title, folderButton(query.folder), exporter), place);
  load(place, "Comparing the images. A large collection takes minutes.", signal, async () => {
    const isPartial = status.indexing.running;
    const groups = status.images ? await ask("duplicates", { query, signal }) : [];
    const remark = isPartial ? "Reload when indexing has finished" : "Lookalike deletes nothing";
    fill(summary, count(groups.length, "group"), h("span", {}, remark));
    if (groups.length) return gradually(h("div.groups"), groups, groupOf);
    return message("copies", "No duplicates", "Each picture is here once. Click Images to search.");
  });
}

function groupOf({ kind, images }) {
  const [title, explanation, first] = KINDS[kind];
  const files = images.map((image, place) => {
    const open = () => {
      let shown = place;
      openDetail(image, (step) => images[shown + step] && images[(shown += step)]);
    };
    const badge = [!place && first, image.offline && "Offline"].filter(Boolean).join(" · ");
    return h(
      "button.file",
      { type: "button", onclick: open, title: image.folder },
      h("span.stage", {}, new Frame(image).element, badge && h("span.badge", {}, badge)),
      h("strong.clipped", {}, image.name),
      h("span.quiet.clipped.tail", {}, h("bdi", {}, image.folder)),
      h("span.quiet", {}, `${dimensions(image)} · ${bytes(image.size)}`),
    );
  });
  const heading = h("h2", {}, title, h("span", {}, explanation));
  return h("section.group", {}, heading, h("div.files", {}, files));
}
