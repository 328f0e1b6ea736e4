import { path, Problem, send } from "../api.js";
import { h } from "../dom.js";
import { go } from "../live.js";
import { checkbox, field, form } from "../parts/form.js";

const keyItem = "key of the new run";

/**
 * A request keeps its key until the server says that a run exists for it. So trying again after a lost response starts no second run.
 * @param {import("../drafts.js").Fields} fields
 */
async function start({ confirm, allowRed, ...texts }) {
  const key = sessionStorage.getItem(keyItem) ?? crypto.getRandomValues(new Uint32Array(4)).join("-");
  sessionStorage.setItem(keyItem, key);
  try {
    /** @type {API.Run} */
    const run = await send("POST", "/runs", { ...texts, key, confirm: !!confirm, allowRed: !!allowRed, personAtHand: true });
    sessionStorage.removeItem(keyItem);
    if (location.pathname === "/new") go(path`/runs/${run.id}`);
    return `The run ${run.id} has started.`;
  } catch (error) {
    if (error instanceof Problem && error.status === 409) sessionStorage.removeItem(keyItem);
    throw error;
  }
}

/** @param {string} name @param {string} placeholder */
const input = (name, placeholder) => h("input", { name, placeholder, autocapitalize: "off", autocomplete: "off" });

/** @returns {import("../app.js").Page} */
export const newRunPage = () => ({
  title: "New run",
  body: h("div.narrow.stack", {},
    h("h1", { tabindex: -1 }, "New run"),
    h("div.card", {}, form({ key: "new", subject: "New run", act: start },
      field("Goal", h("textarea", { name: "goal", rows: 5, placeholder: "Implement user login" })),
      checkbox("confirm", "Show me the plan before any task starts", true),
      h("details", {}, h("summary", {}, "More"), h("div.stack", {},
        h("div.sides", {},
          field("Id", input("id", "made from the goal")),
          field("Base", input("base", "HEAD")),
          field("Workflow", input("workflow", "the planner chooses"))),
        field("Plan", h("textarea.code", { name: "plan", rows: 8, spellcheck: "false" }), "YAML or JSON, in place of the planner"),
        checkbox("allowRed", "Go on although gates fail on the base"))),
      h("div.row", {}, h("button.button.primary", {}, "Start"))))),
});
