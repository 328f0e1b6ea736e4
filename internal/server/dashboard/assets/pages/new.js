import { path, send } from "../api.js";
import { h } from "../dom.js";
import { go } from "../live.js";
import { field, form } from "../parts/form.js";

/** @param {Record<string, string>} fields */
async function start({ confirm, allowRed, ...texts }) {
  /** @type {API.Run} */
  const run = await send("POST", "/runs", { ...texts, confirm: !!confirm, allowRed: !!allowRed, personAtHand: true });
  go(path`/runs/${run.id}`);
}

/** @param {string} name @param {string} label @param {boolean} checked */
const checkbox = (name, label, checked) => h("label.row", {}, h("input", { type: "checkbox", name, checked }), label);

/** @param {string} name @param {string} placeholder */
const input = (name, placeholder) => h("input", { name, placeholder, autocapitalize: "off", autocomplete: "off" });

/** @returns {import("../app.js").Page} */
export const newRunPage = () => ({
  title: "New run",
  body: h("div.narrow.stack", {},
    h("h1", { tabindex: -1 }, "New run"),
    h("div.card", {}, form("new", start,
      field("Goal", h("textarea", { name: "goal", rows: 5, placeholder: "Implement user login" })),
      checkbox("confirm", "Show me the plan before any task starts", true),
      h("details", {}, h("summary", {}, "More"), h("div.stack", {},
        h("div.sides", {},
          field("Id", input("id", "made from the goal")),
          field("Base", input("base", "HEAD")),
          field("Workflow", input("workflow", "the planner chooses"))),
        field("Plan", h("textarea.code", { name: "plan", rows: 8, spellcheck: "false" }), "YAML or JSON, in place of the planner"),
        checkbox("allowRed", "Go on although gates fail on the base", false))),
      h("div.row", {}, h("button.button.primary", {}, "Start"))))),
});
