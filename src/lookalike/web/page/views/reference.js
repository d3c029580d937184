// The API's reference, drawn from its OpenAPI document.

import { ask, OPENAPI } from "../api.js";
import { fill, h } from "../dom.js";
import { load, toolbar } from "../parts.js";

export default function reference({ root, signal }) {
  const place = h("div.reference");
  const advice = "Send the token in this page's address as Authorization: Bearer TOKEN.";
  const title = h("div", {}, h("h1", {}, "HTTP API"), h("p", {}, advice));
  fill(root, toolbar(title, h("a.button", { href: OPENAPI }, "OpenAPI document")), place);
  load(place, "Reading the reference", signal, async () => {
    const { paths, components } = await ask("/openapi.json", { signal });
    const operations = Object.entries(paths).flatMap(([path, methods]) =>
      Object.entries(methods).map(([method, operation]) => ({ path, method, ...operation })),
    );
    const types = Object.entries(components.schemas);
    return [
      [...Map.groupBy(operations, ({ tags }) => tags[0])].map(([tag, group]) => [
        h("h2", {}, tag),
        group.map(operationEntry),
      ]),
      h("h2", {}, "Types"),
      types.map(([name, schema]) => entry(name, schema.description, fieldsOf(schema))),
    ];
  });
}

function operationEntry({ path, method, description, parameters = [], requestBody, responses }) {
  const contents = (name, { content = {} } = {}) =>
    Object.entries(content).map(([media, { schema = {} }]) => [
      name,
      { ...schema, description: media },
    ]);
  const [, success] = Object.entries(responses).find(([code]) => code < 300);
  return entry(`${method.toUpperCase()} ${path}`, description, [
    ...parameters.map(({ name, schema }) => [name, schema]),
    ...contents("(body)", requestBody),
    ...contents("(reply)", success),
  ]);
}

const fieldsOf = ({ properties = {} }) => Object.entries(properties);

function entry(title, description, fields) {
  const rows = fields.map(([name, schema]) => {
    const usual = schema.default === undefined ? "" : ` = ${JSON.stringify(schema.default)}`;
    const type = h("code", {}, typeOf(schema) + usual);
    return [h("dt", {}, name), h("dd", {}, type, " ", h("span.quiet", {}, schema.description))];
  });
  const summary = h("summary", {}, h("code", {}, title), h("span.quiet", {}, description));
  return h("details", {}, summary, h("dl", {}, rows));
}

function typeOf(schema) {
  if (schema.$ref) return schema.$ref.split("/").at(-1);
  if (schema.enum) return schema.enum.join(" | ");
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(" | ");
  if (schema.prefixItems) return `[${schema.prefixItems.map(typeOf).join(", ")}]`;
  return schema.items ? `list of ${typeOf(schema.items)}` : (schema.type ?? "");
}
