// An image's descriptors, beside those of the search's example if there is one.

import { ask } from "./api.js";
import { charts } from "./charts.js";
import { h } from "./dom.js";
import { parsed, written } from "./examples.js";
import { Frame } from "./frame.js";
import { current } from "./route.js";

export async function described(image, signal) {
  const example = parsed(current().params.get("like"));
  const columns = [[image.box ? "This region" : "This image", image]];
  if (example && written(example) !== written(image)) {
    const found = await ask("images/lookup", { body: { images: [example] }, signal });
    columns.push(...found.map((each) => ["Query", { ...each, box: example.box }]));
  }
  const values = await Promise.all(
    columns.map(([, { id, box }]) =>
      ask(`images/${id}/descriptors`, { query: { box: box?.join() }, signal }),
    ),
  );
  const headings = columns.map(([title, each]) =>
    h("div", {}, h("h3", {}, title), columns[1] && h("div.stage", {}, new Frame(each).element)),
  );
  return [h("div.pair", {}, headings), charts(values)];
}
