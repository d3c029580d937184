// The subfolder filter: a button that opens a tree, read one level at a time.

import { ask } from "./api.js";
import { openDialog } from "./dialogs.js";
import { h } from "./dom.js";
import { icon } from "./icons.js";
import { button, iconButton } from "./parts.js";
import { changed } from "./route.js";

export function folderButton(chosen) {
  const text = [h("span.clipped", {}, chosen ? nameOf(chosen) : "All folders"), icon("down")];
  return button(text, openTree, {
    symbol: "folder",
    kind: chosen ? "chosen" : "brief",
    id: "folder",
  });
}

function nameOf(key) {
  const bytes =
    key
      .split("/")
      .at(-1)
      .match(/%[\dA-F]{2}|./gi) ?? [];
  const codes = bytes.map((each) => (each[1] ? parseInt(each.slice(1), 16) : each.charCodeAt()));
  return new TextDecoder().decode(Uint8Array.from(codes));
}

async function openTree() {
  const everything = h("div.row", {}, folderLink({ key: null, name: "All folders" }));
  const tree = h("div.tree", {}, everything, await level(null));
  const dialog = openDialog("Look only in", tree);
  tree.addEventListener("click", (event) => event.target.closest("a") && dialog.close());
}

async function level(folder) {
  const found = await ask("folders", { query: { folder } });
  return h("ul", {}, found.length ? found.map(branch) : h("li.quiet", {}, "No subfolders"));
}

function branch(folder) {
  const toggle = iconButton("next", `Folders in ${folder.name}`, async () => {
    const wasOpen = toggle.ariaExpanded === "true";
    toggle.ariaExpanded = String(!wasOpen);
    const children = wasOpen ? [] : [await level(folder.key)];
    item.replaceChildren(row, ...children);
    toggle.focus();
  });
  const row = h("div.row", {}, folderLink(folder), toggle);
  const item = h("li", {}, row);
  return item;
}

const folderLink = ({ key, name }) =>
  h("a", { href: changed({ folder: key }) }, icon("folder"), h("span.clipped", {}, name));
