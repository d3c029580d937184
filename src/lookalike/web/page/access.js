// Each start of the server has a new token. A page with an old one asks for it, and keeps its place.

import { fill, h } from "./dom.js";
import { field } from "./dialogs.js";
import { message } from "./parts.js";

const PLACE = "place";

export function askForAddress() {
  const trouble = h("p.trouble", { role: "alert" });
  const address = field("The new address", { name: "address", autofocus: true });
  const form = h("form.stack", { onsubmit }, address, h("button.button.primary", {}, "Open"));
  const advice =
    "Lookalike has a new address each time that it starts. Paste the one that " +
    "lookalike serve printed, and you will be back where you were.";

  function onsubmit(event) {
    event.preventDefault();
    const [found] = form.address.value.match(/http:\/\/[^\s/]+\/\?token=[\w-]+/) ?? [];
    if (found) location.replace(found + location.hash);
    else fill(trouble, "Paste the whole address, with its token.");
  }

  sessionStorage.setItem(PLACE, location.hash);
  for (const dialog of document.querySelectorAll("dialog[open]")) dialog.close();
  document.body.classList.add("locked");
  document.body.append(message("alert", "This address is out of date", advice, form, trouble));
}

/** For a new address that was put into the browser's own bar. */
export function returnToPlace() {
  const place = sessionStorage.getItem(PLACE);
  sessionStorage.removeItem(PLACE);
  if (place && !location.hash) history.replaceState(null, "", place);
}
