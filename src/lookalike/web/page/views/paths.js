// Paths that are shown together, cut down to the part in which they differ.

import { h } from "../dom.js";

/** For each image, an element with its folder, in which what the others do not share stands out. */
export function differingFolders(images) {
  const folders = images.map(({ folder }) => folder.split(/(?<=[/\\])|(?=[/\\])/));
  const shared = (lists) => {
    const found = lists[0].findIndex((part, place) => lists.some((other) => other[place] !== part));
    return found < 0 ? lists[0].length : found;
  };
  const start = shared(folders);
  const end = shared(folders.map((parts) => parts.slice(start).reverse()));
  const from = Math.max(0, start - (folders[0][start - 1]?.match(/^[/\\]$/) ? 2 : 1));
  return folders.map((parts, place) => {
    const own = parts.slice(start, parts.length - end).join("");
    return h(
      "span.path",
      { title: images[place].folder },
      from > 1 ? "…" : "",
      parts.slice(Math.max(0, from - 1), start).join(""),
      own && h("mark", {}, own),
      parts.slice(parts.length - end).join(""),
    );
  });
}
