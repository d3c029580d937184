const BATCH = 50;

/** Fill `place` with `render(item)` for each item, a batch more whenever its end comes in sight. */
export function gradually(place, items, render) {
  const watcher = new IntersectionObserver(([last]) => last.isIntersecting && extend(), {
    rootMargin: "100%",
  });

  function extend() {
    const shown = place.childElementCount;
    place.append(...items.slice(shown, shown + BATCH).map(render));
    watcher.disconnect();
    if (shown + BATCH < items.length) watcher.observe(place.lastChild);
  }

  extend();
  return place;
}
