// Two files beside a picture of their differences. The three zoom and move together.

import { imageAddress } from "../api.js";
import { openAs } from "../dialogs.js";
import { ARROWS, fill, h, keyOf } from "../dom.js";
import { button, keyList } from "../parts.js";
import { bytes, dimensions } from "../words.js";
import { differingFolders } from "./paths.js";

// An arrow key moves the pictures by this share of what is in sight.
const STEP = 0.4;
const LEGEND = "Pink where the two differ, and blue where only the first has anything.";
const NO_OVERLAY = "These two cannot be laid over each other. Compare them side by side.";

/** `onKeep` makes the second the keeper, and `onDismiss` says that they are no duplicates. */
export function openComparison(first, second, { onKeep, onDismiss }) {
  const folders = differingFolders([first, second]);
  // A reduced copy is enlarged to match, so that both show the same part.
  const isSameShape = Math.abs(first.width / first.height - second.width / second.height) < 0.02;
  const widthOf = (image) => (isSameShape ? Math.max(first.width, second.width) : image.width);
  const filePane = (image, place) =>
    pane(imageAddress(image, "pixels"), widthOf(image), "This file cannot be read.", [
      h("strong", {}, image.name),
      folders[place],
      h("span.quiet", {}, `${dimensions(image)} · ${bytes(image.size)}`),
      image.offline && h("span.trouble", {}, "Offline. This is its thumbnail."),
    ]);
  const differences = imageAddress(first, "differences", { other: second.id });
  const panes = [
    ...[first, second].map(filePane),
    pane(differences, widthOf(first), NO_OVERLAY, [
      h("strong", {}, "Differences"),
      h("span.quiet", {}, LEGEND),
    ]),
  ];
  const windows = panes.map((each) => each.firstChild);
  const closing = (action) => () => (dialog.close(), action());
  const keys = {
    z: button("Full size", () => zoom(0.5, 0.5), { symbol: "expand" }),
    k: onKeep && button("Keep the second", closing(onKeep)),
    n: onDismiss && button("Not duplicates", closing(onDismiss)),
  };
  const legend = [
    ["Z", "Full size, or click a spot"],
    ["Arrows", "Move"],
    onKeep && ["K", "Keep the second"],
    onDismiss && ["N", "Not duplicates"],
  ];
  const side = h(
    "div.side",
    {},
    h("div.stack", {}, Object.values(keys)),
    keyList(legend.filter(Boolean)),
  );
  const content = h(`div.panes${first.height > first.width ? ".tall" : ""}`, {}, panes, side);
  const dialog = openAs("compare", "Compare", content);

  /** Between all of each picture and its full size, around a point given in shares of it. */
  function zoom(across, down) {
    keys.z.ariaPressed = String(content.classList.toggle("zoomed"));
    for (const each of windows) centre(each, across, down);
  }

  for (const each of windows) {
    each.addEventListener("click", ({ target, offsetX, offsetY }) => {
      if (target.matches("img")) zoom(offsetX / target.width, offsetY / target.height);
    });
    each.addEventListener("scroll", () => {
      if (each.placed === `${each.scrollLeft} ${each.scrollTop}`) return; // It is only following.
      const across = (each.scrollLeft + each.clientWidth / 2) / each.scrollWidth;
      const down = (each.scrollTop + each.clientHeight / 2) / each.scrollHeight;
      each.placed = null;
      for (const other of windows) if (other !== each) centre(other, across, down);
    });
  }
  dialog.addEventListener("keydown", (event) => {
    const [key, [lead]] = [keyOf(event), windows];
    const [across, down] = ARROWS[key] ?? [];
    if (ARROWS[key])
      lead.scrollBy(STEP * across * lead.clientWidth, STEP * down * lead.clientHeight);
    else if (keys[key]) keys[key].click();
    else return;
    event.preventDefault();
  });
}

function pane(src, width, whyNot, caption) {
  const onerror = () => {
    fill(place, h("p.quiet", {}, whyNot));
    place.ariaBusy = "false";
  };
  const onload = ({ target }) => {
    place.style.setProperty("--ratio", target.naturalWidth / target.naturalHeight);
    place.ariaBusy = "false";
  };
  const picture = h("img", { src, alt: "", draggable: "false", onload, onerror });
  const place = h("div.window", { tabindex: -1, autofocus: true, "aria-busy": true }, picture);
  place.style.setProperty("--width", `${width}px`);
  return h("figure", {}, place, h("figcaption", {}, caption));
}

function centre(place, across, down) {
  const { scrollWidth, scrollHeight, clientWidth, clientHeight } = place;
  place.scrollTo(across * scrollWidth - clientWidth / 2, down * scrollHeight - clientHeight / 2);
  place.placed = `${place.scrollLeft} ${place.scrollTop}`;
}
