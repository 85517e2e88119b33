// Renders /openapi.json.
import { element } from "./dom.js";

const api = await (await fetch("openapi.json")).json();
const resolve = (schema) => (schema.$ref ? api.components.schemas[schema.$ref.split("/").at(-1)] : schema);
const choices = (schema) => (schema.anyOf ?? schema.oneOf ?? [schema]).filter((each) => each.type !== "null");
const prose = (text = "") => text.split("`").map((part, index) => (index % 2 ? element("code", {}, part) : part));
const BOUNDS = { minimum: "from", exclusiveMinimum: "over", maximum: "to", maxItems: "at most", default: "default" };

function typeOf(schema) {
  const words = choices(schema).map((each) => {
    const name = each.$ref?.split("/").at(-1) ?? each.enum?.join(" | ") ?? (each.items ? `[${typeOf(each.items)}]` : each.type);
    const bounds = Object.keys(BOUNDS).filter((key) => `${each[key] ?? ""}`);
    return [name, ...bounds.map((key) => `${BOUNDS[key]} ${each[key]}`)].join(", ");
  });
  return words.join(" or ");
}

function table(title, fields) {
  const rows = fields.map(({ name, schema, required }) => {
    const cells = [[element("code", {}, name), required && " *"], [typeOf(schema)], prose(schema.description)];
    return element("tr", {}, ...cells.map((cell) => element("td", {}, ...cell)));
  });
  return rows.length ? [element("h3", {}, title), element("table", {}, ...rows)] : [];
}

/** Every named object inside a schema, once. */
function objectsIn(schema, found = new Set()) {
  for (const each of choices(schema).map(resolve)) {
    if (each.properties) found.add(each);
    for (const inner of [each.items, ...Object.values(each.properties ?? {})]) if (inner) objectsIn(inner, found);
  }
  return found;
}

function content(title, part) {
  const schema = part?.content?.["application/json"]?.schema;
  if (!schema) return [];
  return [...objectsIn(schema)].flatMap(({ title: name, properties, required = [] }, index) => {
    const fields = Object.entries(properties).map(([name, schema]) => ({ name, schema, required: required.includes(name) }));
    return table(index ? name : `${title}: ${typeOf(schema)}`, fields);
  });
}

function operation({ path, method, description, parameters = [], requestBody, responses }) {
  return element(
    "details",
    {},
    element("summary", {}, element("b", {}, method.toUpperCase()), element("code", {}, path)),
    element("p", {}, ...prose(description)),
    ...table("Parameters", parameters),
    ...content("Body", requestBody),
    ...content("Answer", responses[200]),
    element("h3", {}, "Statuses"),
    ...Object.entries(responses).map(([status, each]) => element("div", {}, element("code", {}, status), ` ${each.description}`)),
  );
}

const operations = Object.entries(api.paths).flatMap(([path, methods]) =>
  Object.entries(methods).map(([method, each]) => ({ path, method, ...each })),
);
const groups = [...new Set(operations.map((each) => each.tags[0]))].flatMap((tag) => [
  element("h2", {}, tag),
  ...operations.filter((each) => each.tags[0] === tag).map(operation),
]);
document.querySelector("main").append(element("p", {}, ...prose(api.info.description), " Fields marked * are required."), ...groups);
