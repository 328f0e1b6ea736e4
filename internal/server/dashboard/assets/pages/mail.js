import { get, path, send } from "../api.js";
import { h } from "../dom.js";
import { timeOfDay } from "../format.js";
import { card, empty, taskLink } from "../parts/bits.js";
import { field, form } from "../parts/form.js";

/** @param {API.TaskStatus} task */
export const unfinished = (task) => !["done", "degraded", "skipped", "failed", "compensated", "cancelled"].includes(task.state);

/** @type {import("./run.js").Tab} */
export async function mail(run) {
  /** @type {API.Mail[]} */
  const messages = await get(path`/runs/${run.id}/mail`);
  const readers = run.tasks.filter(unfinished);
  const name = (/** @type {string} */ who) => (Object.hasOwn(run.graph, who) ? taskLink(run.id, who) : h("b", {}, who));
  return h("div.columns", {},
    card("Mail", messages.length === 0 ? empty("Nobody has written yet.") :
      h("ul.list", {}, messages.toReversed().map((m) => h("li", {},
        h("div.row", {}, name(m.from), h("span.muted", {}, "to"), name(m.to), h("time.muted", { datetime: m.time }, timeOfDay(m.time))),
        h("p.text", {}, m.text))))),
    readers.length > 0 && card("Write to an agent",
      form("mail " + run.id, (fields) => send("POST", path`/runs/${run.id}/mail`, fields),
        field("To", h("select", { name: "to" }, readers.map((t) => h("option", { key: t.id }, t.id)))),
        field("Message", h("textarea", { name: "text", rows: 4, required: true })),
        h("div.row", {}, h("button.button.primary", {}, "Send")))));
}
