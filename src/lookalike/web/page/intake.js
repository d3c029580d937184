// Pictures from outside the collection: dropped, pasted or chosen.

import { ask } from "./api.js";
import { h } from "./dom.js";
import { reporting } from "./parts.js";
import { go, searchFor } from "./route.js";
import { status } from "./status.js";
import { toast } from "./toasts.js";
import { bytes } from "./words.js";

export const searchWith = reporting(async (file, query) => {
  if (!file) throw new Error("That is not a picture file. Save or copy the picture, and use that.");
  const limit = status.limits.upload_bytes;
  if (file.size > limit) throw new Error(`That file is over ${bytes(limit)}. Use a smaller copy.`);
  toast("Reading the picture…");
  const { id } = await ask("uploads", { file, query: { name: file.name } });
  toast();
  go(searchFor({ like: id, ...query }));
});

const chooser = h("input", { type: "file", hidden: true });

export function choosePicture() {
  chooser.value = ""; // Otherwise the same file cannot be chosen twice.
  chooser.click();
}

export function acceptPictures() {
  document.body.append(chooser);
  chooser.addEventListener("change", () => chooser.files.length && searchWith(chooser.files[0]));
  const invite = (isOn) => document.body.classList.toggle("dropping", isOn);
  addEventListener("dragover", (event) => {
    event.preventDefault();
    invite(true);
  });
  addEventListener("dragleave", (event) => invite(Boolean(event.relatedTarget)));
  addEventListener("drop", (event) => {
    event.preventDefault();
    invite(false);
    searchWith(event.dataTransfer.files[0]);
  });
  addEventListener("paste", ({ clipboardData: { files } }) => files.length && searchWith(files[0]));
}
