// Starts the page, and shows the view that the address names.

import { returnToPlace } from "./access.js";
import { followAddress } from "./detail.js";
import { showHeader } from "./header.js";
import { acceptPictures } from "./intake.js";
import { followUpdates } from "./notice.js";
import { onRoute, startRouting } from "./route.js";
import { refreshStatus, until } from "./status.js";
import audit from "./views/audit.js";
import browse from "./views/browse.js";
import categories from "./views/categories.js";
import category from "./views/category.js";
import cluster from "./views/cluster.js";
import duplicates from "./views/duplicates.js";
import explore from "./views/explore.js";
import failures from "./views/failures.js";
import marks from "./views/marks.js";
import api from "./views/reference.js";
import search from "./views/search.js";

/** A view fills `root` from `params`, and stops its work when `signal` aborts. */
const VIEWS = new Map(
  Object.entries({
    browse,
    search,
    marks,
    explore,
    cluster,
    categories,
    category,
    duplicates,
    audit,
    failures,
    api,
  }),
);
const root = document.querySelector("main");
let shown = new AbortController();

function show({ view, params }) {
  const focused = document.activeElement.id;
  shown.abort();
  shown = new AbortController();
  root.replaceChildren();
  (VIEWS.get(view) ?? browse)({ root, params, signal: shown.signal });
  scrollTo(0, 0);
  if (focused) document.getElementById(focused)?.focus();
}

refreshStatus();
await until(() => true);
returnToPlace();
showHeader();
followUpdates();
acceptPictures();
onRoute((route) => {
  if (route.isNewView) show(route);
  followAddress(route);
});
startRouting();
