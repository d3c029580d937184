// The address holds the page's state, as #/view?params, so back, forward and reload keep it.

import { named } from "./examples.js";

export const FILTERS = ["after", "before", "camera", "type", "min_size"];
// So many steps of the history come back exactly as they were left. Older ones are loaded afresh.
const KEPT_MEMORIES = 20;
const listeners = [];
const memories = new Map();
let shown = {};

export function current(address = location.hash) {
  const [, view, query] = address.match(/^#?\/?([^?]*)\??(.*)/);
  return { view: view || "browse", params: new URLSearchParams(query) };
}

/** In `changes`, null removes a parameter and a list repeats it. */
export function link(view, changes = {}, base = "") {
  const params = new URLSearchParams(base);
  for (const [name, value] of Object.entries(changes)) {
    params.delete(name);
    for (const each of [value ?? []].flat()) params.append(name, each);
  }
  return `#/${view}${params.size ? `?${params}` : ""}`;
}

/** This view, with some parameters changed. `show` is the detail that may be open over it. */
export function changed(changes, address = location.hash) {
  const { view, params } = current(address);
  return link(view, { show: null, ...changes }, params);
}

/** The folder and the filters, as the API takes them. */
export const scopeOf = (params) =>
  Object.fromEntries(["folder", ...FILTERS].map((name) => [name, params.get(name)]));

/** A new search, among the images that are being looked at and in the same sense. */
export function searchFor(query) {
  const { params } = current();
  return link("search", { by: params.get("by"), ...query, ...scopeOf(params) });
}

export const searchLike = (image, more) => searchFor({ like: named(image), ...more });

export function go(address) {
  remember({ scroll: scrollY });
  history.pushState({}, "", address);
  announce();
}

/** A step of the history that leaves the view as it is, and opens something over it. */
export function goOver(address) {
  remember({ scroll: scrollY });
  history.pushState({ ...history.state, isOverView: true }, "", address);
  announce();
}

/** Show another view in place of this step of the history. */
export function goInstead(address) {
  history.replaceState({}, "", address);
  announce();
}

/** Change parameters without a step in the history, and without showing the view afresh. */
export function amend(changes) {
  const show = current().params.get("show");
  history.replaceState(history.state, "", changed({ show, ...changes }));
  shown.address = location.hash;
}

/** Keep something with this step of the history that is not worth a place in the address. */
export function remember(values) {
  history.replaceState({ ...history.state, ...values }, "");
}

export const recall = (name) => history.state?.[name];

/** An object that this step of the history finds again, until the page is reloaded. */
export function memory() {
  if (!memories.has(shown.key)) memories.set(shown.key, {});
  if (memories.size > KEPT_MEMORIES) memories.delete(memories.keys().next().value);
  return memories.get(shown.key);
}

/** Call it as a view starts, and call the result once the view has its height. */
export function scrollKeeper() {
  let place = recall("scroll");
  return () => {
    if (place) scrollTo(0, place);
    place = 0;
  };
}

export function onRoute(listener) {
  listeners.push(listener);
}

function announce() {
  if (!recall("key")) remember({ key: Math.random() });
  const isNewView = recall("key") !== shown.key;
  if (!isNewView) {
    // What was amended over the view, such as a mark made in the details, holds under it too.
    const show = current().params.get("show");
    history.replaceState(history.state, "", changed({ show }, shown.address));
  }
  shown = { key: recall("key"), address: location.hash };
  for (const listener of listeners) listener({ ...current(), isNewView });
}

function followLink(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.getAttribute("href"));
}

/** The rest of a double-click would land on whatever the first click has put there. */
function ignoreRepeatedClicks() {
  let mayRepeat;
  const onClick = (event) => {
    if (event.detail === 1) mayRepeat = event.target.closest("[data-repeats], input, video");
    if (event.detail < 2 || mayRepeat) return;
    event.preventDefault();
    event.stopPropagation();
  };
  addEventListener("click", onClick, true);
}

/** Tell the listeners the route, now and whenever it changes. */
export function startRouting() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", announce);
  addEventListener("scrollend", () => remember({ scroll: scrollY }));
  addEventListener("click", followLink);
  ignoreRepeatedClicks();
  announce();
}
