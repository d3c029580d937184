// The bar on top: the views, and the ways to start a search.

import { fill, h, isShortcut } from "./dom.js";
import { icon } from "./icons.js";
import { choosePicture } from "./intake.js";
import { button } from "./parts.js";
import { go, link, onRoute, searchFor } from "./route.js";
import { onStatus, status } from "./status.js";
import { number } from "./words.js";

export function showHeader() {
  const failed = h("span.count");
  const tabs = [
    [["browse", "search"], "Images"],
    [["categories", "category"], "Categories"],
    [["duplicates"], "Duplicates"],
    [["failures"], ["Failed ", failed]],
    [["api"], "API"],
  ].map(([views, text]) => ({ views, anchor: h("a", { href: link(views[0]) }, text) }));
  const words = h("input", { type: "search", placeholder: "Describe a picture", maxlength: 1000 });
  words.ariaLabel = "Search by words";
  const form = h("form.words", { role: "search", onsubmit }, icon("search"), words);
  const upload = "Search with a picture";

  function onsubmit(event) {
    event.preventDefault();
    if (words.value.trim()) go(searchFor({ text: words.value.trim() }));
  }

  function showStatus() {
    document.title = `${status.name} · Lookalike`;
    form.hidden = !status.reads_text;
    fill(failed, status.failed > 0 && number(status.failed));
  }

  fill(
    document.querySelector("header"),
    h(
      "a.brand",
      { href: link("browse") },
      h("img", { src: "/page/icon.svg", alt: "" }),
      "Lookalike",
    ),
    h(
      "nav",
      {},
      tabs.map((tab) => tab.anchor),
    ),
    form,
    button(upload, choosePicture, {
      symbol: "image",
      kind: "primary",
      title: "Or drop or paste one",
    }),
  );
  showStatus();
  onStatus(showStatus);
  onRoute(({ view, params }) => {
    words.value = params.get("text") ?? "";
    for (const { views, anchor } of tabs) anchor.ariaCurrent = views.includes(view) ? "page" : null;
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !status.reads_text || !isShortcut(event)) return;
    event.preventDefault();
    words.select();
  });
}
