// Rebuilds Linear's GraphQL schema from the types in @linear/sdk, which are
// generated from it. The package does not hold the schema itself.
// Usage: node schema.mjs NODE_MODULES
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

export function linearSchema(modules) {
  const dist = join(modules, "@linear/sdk/dist");
  const file = readdirSync(dist).find((name) => /^index-.*\.d\.mts$/.test(name));
  const source = readFileSync(join(dist, file), "utf8").replace(/\/\*\*[^]*?\*\//g, "").replace(/\$\d+\b/g, "");
  const table = (pattern) => new Map([...source.matchAll(pattern)].map(([, name, body]) => [name, body]));
  const objects = table(/^type (\w+) = (?:\w+ & )*\{\n([^]*?)^\};/gm);
  const enums = table(/^declare enum (\w+) \{\n([^]*?)^\}/gm);
  const unions = table(/^type (\w+) = (\w+(?: \| \w+)*);/gm);

  // Only what the roots reach is part of the schema.
  const reached = new Set(["Query", "Mutation"]);
  const inputs = new Set();
  const type = (text, input) => {
    const [, wrapper, inner] = text.match(/^(Maybe|InputMaybe|Array)<(.*)>$/) ?? [];
    if (wrapper) return wrapper === "Array" ? `[${type(inner, input)}]!` : type(inner, input).slice(0, -1);
    const name = text.replace(/^Scalars\["(\w+)"\]$/, "$1");
    reached.add(name);
    if (input) inputs.add(name);
    return name + "!";
  };
  const fields = (name) =>
    [...objects.get(name).matchAll(/^\s+([a-zA-Z]\w*)(\??): (.*);$/gm)].map(([, field, optional, text]) => ({ field, optional, text }));
  // An optional input that may not be null has a default, which the types do not give.
  const values = (name) => fields(name).map(({ field, optional, text }) => `${field}: ${type(text, true).replace(optional ? /!$/ : /$/, "")}`);
  const argsOf = (name, field) => {
    const args = `${name}${field[0].toUpperCase()}${field.slice(1)}Args`;
    return objects.has(args) ? `(${values(args).join(", ")})` : "";
  };

  const parts = [];
  for (const name of reached) {
    if (["ID", "String", "Boolean", "Int", "Float"].includes(name)) continue;
    if (enums.has(name)) {
      parts.push(`enum ${name} { ${[...enums.get(name).matchAll(/"(\w+)"/g)].map((m) => m[1]).join(" ")} }`);
    } else if (objects.has(name) && inputs.has(name)) {
      parts.push(`input ${name} {\n${values(name).join("\n")}\n}`);
    } else if (objects.has(name)) {
      parts.push(`type ${name} {\n${fields(name).map(({ field, text }) => `${field}${argsOf(name, field)}: ${type(text)}`).join("\n")}\n}`);
    } else if (unions.has(name)) {
      parts.push(`union ${name} = ${unions.get(name).split(" | ").map((member) => type(member).slice(0, -1)).join(" | ")}`);
    } else {
      parts.push(`scalar ${name}`);
    }
  }
  return { schema: parts.join("\n\n"), fields };
}

if (process.argv[1] === import.meta.filename) console.log(linearSchema(process.argv[2]).schema);
