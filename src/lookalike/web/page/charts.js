// The paper's descriptors, drawn. Images that stand side by side share each chart's scale.

import { h, svg } from "./dom.js";

const [WIDTH, HEIGHT] = [160, 48];

const chart = (label, shapes) =>
  svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", role: "img", class: "chart" },
    svg("title", {}, label),
    shapes,
  );

function lines(series, classes, most) {
  return series.map((values, place) => {
    const step = WIDTH / (values.length - 1);
    const points = values.map((value, x) => `${x * step},${HEIGHT * (1 - (0.92 * value) / most)}`);
    const closed = `-2,${HEIGHT + 2} ${points.join(" ")} ${WIDTH + 2},${HEIGHT + 2}`;
    return svg("polygon", { points: closed, class: classes[place] });
  });
}

function bars(values, most) {
  const step = WIDTH / values.length;
  return values.map((value, place) => {
    const height = Math.max(1, (0.92 * HEIGHT * value) / most);
    return svg("rect", { x: (place + 0.2) * step, y: HEIGHT - height, width: 0.6 * step, height });
  });
}

// The moments are logarithms, and this is the lowest that the library gives.
const LOWEST_MOMENT = Math.log(1e-8);

/** `[name, the values to draw, how to draw them given the largest]` */
const ROWS = [
  [
    "Average colour",
    (d) => d.color_average,
    (rgb) => svg("path", { d: `M0 0h${WIDTH}v${HEIGHT}H0z`, fill: `rgb(${rgb.join(" ")})` }),
  ],
  [
    "Colour histograms",
    (d) => d.color_histograms,
    (series, most) => lines(series, ["red", "green", "blue"], most),
  ],
  [
    "Edges by row and by column",
    (d) => d.sobel_projections,
    (series, most) => lines(series, ["rows", "columns"], most),
  ],
  ["Shape: Hu moments", (d) => d.hu_moments.map((value) => value - LOWEST_MOMENT), bars],
  ["Texture: wavelet energies", (d) => Object.values(d.wavelet_energies).map(Math.log1p), bars],
];

/** A row of charts for each descriptor, with a column for each of `described`. */
export function charts(described) {
  return ROWS.map(([name, valuesOf, draw]) => {
    const columns = described.map(valuesOf);
    const most = Math.max(...columns.flat(2)) || 1;
    const drawn = columns.map((values) => chart(name, draw(values, most)));
    return h("figure", {}, h("figcaption", {}, name), h("div.pair", {}, drawn));
  });
}
