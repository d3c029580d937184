// The bar on top: the views, and the ways to start a search.

import { openForm } from "./dialogs.js";
import { fill, h, isShortcut } from "./dom.js";
import { icon } from "./icons.js";
import { choosePicture } from "./intake.js";
import { update } from "./notice.js";
import { button } from "./parts.js";
import { go, link, onRoute, searchFor } from "./route.js";
import { onStatus, status } from "./status.js";
import { bytes, number } from "./words.js";

export function showHeader() {
  const failed = h("span.count");
  const tabs = [
    [["browse", "search", "marks"], "Images"],
    [["explore", "cluster"], "Explore"],
    [["categories", "category"], "Categories"],
    [["duplicates"], "Duplicates"],
    [["audit"], "Audit"],
    [["failures"], ["Failed ", failed]],
    [["api"], "API"],
  ].map(([views, text]) => ({ views, anchor: h("a", { href: link(views[0]) }, text) }));
  const words = h("input", { type: "search", placeholder: "Describe a picture", maxlength: 1000 });
  words.ariaLabel = "Search by words";
  const form = h("form.words", { role: "search", onsubmit }, icon("search"), words);
  const offer = button("Search by words", offerWords, { symbol: "search", kind: "offer" });
  const upload = "Search with a picture";

  function onsubmit(event) {
    event.preventDefault();
    if (words.value.trim()) go(searchFor({ text: words.value.trim(), by: null }));
  }

  function showStatus() {
    document.title = `${status.name} · Lookalike`;
    [form.hidden, offer.hidden] = [!status.words, status.words];
    fill(failed, status.failed > 0 && number(status.failed));
  }

  fill(
    document.querySelector("header"),
    h(
      "a.brand",
      { href: link("browse") },
      h("img", { src: "/page/icon.svg", alt: "" }),
      h("span", {}, "Lookalike"),
    ),
    h(
      "nav",
      {},
      tabs.map((tab) => tab.anchor),
    ),
    form,
    offer,
    button(h("span", {}, upload), choosePicture, {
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
    const { offsetLeft = 0, parentElement: bar } = document.querySelector("[aria-current]") ?? {};
    bar?.scrollTo(offsetLeft - bar.clientWidth / 2, 0); // On a phone the tabs do not all fit.
  });
  addEventListener("keydown", (event) => {
    if (event.key !== "/" || !isShortcut(event)) return;
    event.preventDefault();
    if (status.words) words.select();
    else offerWords();
  });
}

function offerWords() {
  const cost =
    `This downloads a second model of ${bytes(status.words_megabytes * 1e6)}, once, and then goes ` +
    "through every image. You can go on searching meanwhile.";
  openForm({
    title: "Switch on search by words?",
    fields: [h("p", {}, "Find “a red bus” by typing it."), h("p.quiet", {}, cost)],
    action: "Switch on",
    submit: () => update({ words: true }),
  });
}
