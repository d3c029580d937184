// The address holds the page's state, as #/view?params, so back, forward and reload keep it.

const listeners = [];
let shownView;

export function current() {
  const [, view, query] = location.hash.match(/^#?\/?([^?]*)\??(.*)/);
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
export function changed(changes) {
  const { view, params } = current();
  return link(view, { show: null, ...changes }, params);
}

/** A new search, in the folder that is being looked at. */
export function searchFor(query) {
  return link("search", { ...query, folder: current().params.get("folder") });
}

export function go(address, state = {}) {
  remember({ scroll: scrollY });
  history.pushState(state, "", address);
  announce();
}

/** Change the address without a step in the history, and without showing the view afresh. */
export function amend(address) {
  history.replaceState(history.state, "", address);
  shownView = changed({});
}

/** Keep something with this step of the history that is not worth a place in the address. */
export function remember(values) {
  history.replaceState({ ...history.state, ...values }, "");
}

export const recall = (name) => history.state?.[name];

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
  const isNewView = shownView !== changed({});
  shownView = changed({});
  for (const listener of listeners) listener({ ...current(), isNewView });
}

function followLink(event) {
  const anchor = event.target.closest("a[href^='#']");
  if (!anchor || event.defaultPrevented || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  go(anchor.getAttribute("href"));
}

/** Tell the listeners the route, now and whenever it changes. */
export function startRouting() {
  history.scrollRestoration = "manual";
  addEventListener("popstate", announce);
  addEventListener("scrollend", () => remember({ scroll: scrollY }));
  addEventListener("click", followLink);
  announce();
}
