// Validates recorded exchanges, one JSON object a line, against the vendors' definitions.
// Usage: node conform.mjs NODE_MODULES < EXCHANGES
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { linearSchema } from "../linear/schema.mjs";

const modules = process.argv[2];
const require = createRequire(join(modules, "any.js"));
const read = (file) => readFileSync(join(modules, file), "utf8");
const { buildSchema, executeSync, parse, validate } = require("graphql");
const { LinearWebhookClient } = await import(join(modules, "@linear/sdk/dist/webhooks/index.mjs"));

const linear = linearSchema(modules);
const schemas = {
  linear: buildSchema(linear.schema),
  github: buildSchema(read("@octokit/graphql-schema/schema.graphql"), { assumeValid: true }),
};
const openapi = JSON.parse(read("@octokit/openapi/generated/api.github.com.json"));
const ajv = new (require("ajv"))({ strict: false, validateFormats: false, validateSchema: false, code: { optimize: false } });

// A reply conforms if running the query over it, under the real schema, gives it back.
function graphql({ Service, Request, Reply }) {
  const { query, variables } = JSON.parse(Request);
  const { data, errors } = JSON.parse(Reply);
  const schema = schemas[Service];
  const document = parse(query);
  assert.deepEqual(validate(schema, document).map(String), []);
  if (errors) return;
  const typeResolver = (value) => (value.login ? "User" : query.match(/\.\.\. on (\w+)/)[1]);
  const result = executeSync({ schema, document, variableValues: variables, rootValue: data, typeResolver });
  assert.deepEqual(JSON.parse(JSON.stringify(result)), { data });
}

const resolve = (node) => (node?.$ref ? resolve(node.$ref.split("/").slice(1).reduce((at, key) => at[key], openapi)) : node);

// narrow cuts a schema down to what a value has, and allows no unknown key. A reply may leave keys out.
function narrow(node, values, isReply) {
  const { properties, items, oneOf, anyOf, allOf, required, nullable, example, ...rest } = resolve(node);
  const schema = { ...rest, ...(isReply ? {} : { required }) };
  const alternatives = oneOf ?? anyOf ?? allOf;
  if (alternatives) schema.anyOf = alternatives.map((option) => narrow(option, values, isReply));
  if (items) schema.items = narrow(items, values.filter(Array.isArray).flat(), isReply);
  if (properties) {
    const used = Object.entries(properties).filter(([key]) => values.some((value) => value?.[key] !== undefined));
    schema.properties = Object.fromEntries(used.map(([key, sub]) => [key, narrow(sub, values.map((value) => value?.[key]), isReply)]));
    schema.additionalProperties = false;
  }
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

const compiled = new Map();
function fits(node, value, isReply) {
  const schema = JSON.stringify(narrow(node, [value], isReply));
  if (!compiled.has(schema)) compiled.set(schema, ajv.compile(JSON.parse(schema)));
  const check = compiled.get(schema);
  assert(check(value), ajv.errorsText(check.errors));
}

// Paths with the fewest parameters come first, so that /issues/comments/1 is not taken for an issue.
const routes = Object.keys(openapi.paths)
  .sort((a, b) => a.split("{").length - b.split("{").length)
  .map((path) => [new RegExp(`^${path.replace(/\{[^}]+\}/g, "[^/]+")}$`), openapi.paths[path]]);

function rest({ Method, URL: address, Request, Status, Reply }) {
  const url = new URL(address, "http://github");
  const operation = routes.find(([pattern, path]) => pattern.test(url.pathname) && path[Method.toLowerCase()])?.[1][Method.toLowerCase()];
  assert(operation, "there is no such operation");
  for (const [name, value] of url.searchParams) {
    const parameter = operation.parameters.map(resolve).find((p) => p.in === "query" && p.name === name);
    assert(parameter, `there is no parameter ${name}`);
    fits(parameter.schema, parameter.schema.type === "integer" ? Number(value) : value);
  }
  if (Request) fits(operation.requestBody.content["application/json"].schema, JSON.parse(Request));
  if (Status === 304) return; // Any read may be conditional.
  assert(operation.responses[Status], `it never answers ${Status}`);
  const content = resolve(operation.responses[Status]).content?.["application/json"];
  if (content) fits(content.schema, JSON.parse(Reply), true);
}

// Symphony must accept just the webhooks that Linear's own verifier does.
function webhook({ Request, Signature, Sent, Status }) {
  Date.now = () => Sent;
  let verified = true;
  try {
    new LinearWebhookClient("dummy-secret").verify(Buffer.from(Request), Signature);
  } catch {
    verified = false;
  }
  assert.equal(Status, verified ? 200 : 401);
  const payload = JSON.parse(Request);
  const known = (value, type) => assert.deepEqual(Object.keys(value).filter((key) => !linear.fields(type).some((f) => f.field === key)), []);
  known(payload, "EntityWebhookPayload");
  known(payload.data, `${payload.type}WebhookPayload`);
  if (payload.data.issue) known(payload.data.issue, "IssueChildWebhookPayload");
}

const check = (e) => (e.Sent ? webhook(e) : e.URL === "/graphql" ? graphql(e) : rest(e));

const pulls = { Method: "POST", URL: "/repos/a/b/pulls", Request: `{"head": "a", "base": "b"}`, Status: 201, Reply: `{"number": 1}` };
const title = { Service: "linear", URL: "/graphql", Request: `{"query": "{issue(id: \\"A-1\\") {title}}"}`, Reply: `{"data": {"issue": {"title": "t"}}}` };
[pulls, title].forEach(check);
for (const fault of [
  { ...pulls, URL: "/repos/a/b/pullz" },
  { ...pulls, URL: "/repos/a/b/pulls?no=1" },
  { ...pulls, Request: `{"head": "a"}` },
  { ...pulls, Status: 200 },
  { ...pulls, Reply: `{"number": "1"}` },
  { ...pulls, Reply: `{"head": {"commit": "1"}}` },
  { ...title, Request: `{"query": "{issue(id: \\"A-1\\") {name}}"}` },
  { ...title, Reply: `{"data": {"issue": {"title": null}}}` },
  { ...title, Reply: `{"data": {"issue": {"title": "t", "id": "1"}}}` },
]) {
  assert.throws(() => check(fault), `this passed: ${JSON.stringify(fault)}`);
}

const exchanges = readFileSync(0, "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line));
const faults = new Set();
for (const e of exchanges) {
  try {
    check(e);
  } catch (error) {
    faults.add(`${e.Service} ${e.Method} ${e.URL.replace(/\d+/g, "N")} ${e.Status}: ${error.message.slice(0, 1500)}`);
  }
}
console.log([...faults, `${exchanges.length} distinct exchanges, ${faults.size} faults`].join("\n"));
process.exitCode = faults.size > 0 ? 1 : 0;
