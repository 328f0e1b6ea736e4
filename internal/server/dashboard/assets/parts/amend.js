// A run's amendments, the form that adds one, and the record of what people have told the run.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { firstLine, sentence } from "../format.js";
import { card, pill, quote, taskLink, taskLinks } from "./bits.js";
import { checkbox, field, form } from "./form.js";

/** @param {API.Run} run */
export function amendCard(run) {
  /** @param {import("../drafts.js").Fields} fields */
  async function act({ amendment: text, confirm }) {
    /** @type {API.Amendment} */
    const { number } = await send("POST", path`/runs/${run.id}/amend`, { text, confirm: !!confirm });
    return `Amendment ${number} has gone to the planner.`;
  }
  return card("Amendments", h("div.stack", {},
    run.amendments && h("ul.list", {}, run.amendments.map((a) => amendment(run.id, a))),
    form({ key: "amend " + run.id, subject: run.id, act },
      field("Add to the goal, or change it", h("textarea", { name: "amendment", rows: 2, required: true })),
      checkbox("confirm", "Show me the change to the plan first"),
      h("div.row", {}, h("button.button", {}, "Amend")))));
}

/** @param {string} run @param {API.Amendment} a */
const amendment = (run, a) =>
  h("li", { key: a.number },
    h("div.row", {}, pill(a.outcome ?? "planning", a.outcome ?? "open"), h("span.muted", {}, `Amendment ${a.number}`, a.from && `, by ${a.from}`)),
    quote(a.about),
    h("p.text", {}, a.replacesGoal ? `The goal is edited: ${firstLine(a.text)}` : a.text),
    a.reason && h("p.text.muted", {}, sentence(a.reason)),
    /** @type {const} */ (["added", "changed", "dropped"]).map((verb) => {
      const tasks = a[verb];
      return tasks && h("div.row", {}, h("span.muted", {}, sentence(verb)), taskLinks(run, tasks));
    }));

/** @param {API.Run} run @param {API.Direction[]} directions */
export const directionsCard = (run, directions) =>
  card("What people have said", h("ol.list", {}, directions.map((d) => h("li", {},
    h("div.row", {}, h("span.muted", {}, [sentence(d.kind), d.verb, d.from].filter(Boolean).join(" · ")), d.task && taskLink(run.id, d.task)),
    d.kind !== "edit" && quote(d.about),
    d.text && h("p.text", {}, d.text)))));
