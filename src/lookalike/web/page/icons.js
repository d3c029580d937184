import { svg } from "./dom.js";

const PATHS = {
  alert: "M12 4 2.5 20h19zM12 10v4.5M12 17.4v.1",
  close: "M6 6l12 12M18 6 6 18",
  copies: "M9 9h11v11H9zM5 15H4V4h11v1",
  down: "m6 9 6 6 6-6",
  expand: "M14 4h6v6M10 20H4v-6M20 4l-6.5 6.5M4 20l6.5-6.5",
  export: "M12 4v11M7 10.5l5 5 5-5M4 20h16",
  filter: "M4 6h16M7 12h10M10 18h4",
  folder: "M3 5h6l2 2.5h10V19H3z",
  image: "M3 4h18v16H3zM3 16l5-5 4 4 3-3 6 6M15.5 8.5h.1",
  locate: "M12 2v5M12 17v5M2 12h5M17 12h5M12 5a7 7 0 1 0 0 14 7 7 0 0 0 0-14",
  next: "m9 5 7 7-7 7",
  previous: "m15 5-7 7 7 7",
  play: "M8 5v14l11-7z",
  refresh: "M20 12a8 8 0 1 1-2.6-5.9L20 8.5M20 3.5v5h-5",
  region: "M4 9V4h5M15 4h5v5M20 15v5h-5M9 20H4v-5",
  right: "m5 12.5 4.5 4.5L19 7.5",
  search: "M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13M15.5 15.5 20 20",
  tag: "M4 4h8l9 9-8 8-9-9zM8.5 8.5h.1",
  trash: "M4 7h16M9 7V4h6v3M6 7l1 13h10l1-13",
  undo: "M9 5 4 10l5 5M4 10h10.5a5 5 0 0 1 0 10H11",
};

export const icon = (name) =>
  svg(
    "svg",
    { class: "icon", viewBox: "0 0 24 24", "aria-hidden": "true" },
    svg("path", { d: PATHS[name] }),
  );
