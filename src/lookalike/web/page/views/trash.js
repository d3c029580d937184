// Asking before spares go to the trash, and saying what became of them.

import { openDialog, openForm } from "../dialogs.js";
import { h } from "../dom.js";
import { toast } from "../toasts.js";
import { bytes, count } from "../words.js";
import { gradually } from "./gradually.js";
import { differingFolders } from "./paths.js";

export const sizeOf = (spares) => spares.reduce((sum, { image }) => sum + image.size, 0);

export async function confirmTrash(review, groups) {
  await review.settled();
  const spares = review.sparesOf(groups);
  if (!spares.length || document.querySelector("dialog[open]")) return;
  const promise =
    "Each file and its keeper are checked again first. " +
    `The ${bytes(sizeOf(spares))} are freed when you empty the system's trash.`;
  openForm({
    title: `Move ${count(spares.length, "spare")} to the trash?`,
    fields: [gradually(h("ul.listed"), spares, spareRow), h("p.quiet", {}, promise)],
    action: "Move to the trash",
    doing: "Moving",
    kind: "danger",
    submit: async () => report(spares, await review.trash(spares)),
  });
}

function spareRow({ image, keeper }) {
  const [own, theirs] = differingFolders([image, keeper]);
  const keeps = h("div.quiet", {}, `Keeps ${keeper.name} `, theirs);
  return h("li", {}, h("strong", {}, image.name), " ", own, keeps);
}

function report(asked, { spares, left }) {
  const moved = new Set(spares.map(({ file }) => file));
  const reasons = new Map(left.map(({ file, reason }) => [file, reason]));
  const stayed = asked.map(({ image }) => image).filter(({ file }) => !moved.has(file));
  const text = `Moved ${count(moved.size, "file")} to the trash.`;
  const row = ({ name, file }) => {
    const reason = reasons.get(file) ?? "it is no longer a proved spare of that keeper";
    return h("li", {}, h("strong", {}, name), h("div.quiet", {}, `Stays: ${reason}.`));
  };
  if (!stayed.length) return toast(text);
  const list = gradually(h("ul.listed"), stayed, row);
  // The confirmation closes first, and gives the keyboard back to the page.
  setTimeout(() => openDialog(`${count(stayed.length, "file")} stayed`, h("p", {}, text), list));
}
