import { path, send } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { timeOfDay } from "../format.js";
import { card, empty, quote, taskLink, unfinished } from "../parts/bits.js";
import { field, form } from "../parts/form.js";
import { remember } from "../visit.js";

/** @type {import("./run.js").Tab} */
export async function mail(run) {
  /** @type {API.Mail[]} */
  const messages = await load(path`/runs/${run.id}/mail`);
  const name = (/** @type {string} */ who) => (Object.hasOwn(run.graph, who) ? taskLink(run.id, who) : h("b", {}, who));
  return h("div.columns", {},
    card("Mail", messages.length === 0 ? empty("Nobody has written yet.") :
      h("ul.list", {}, messages.toReversed().map((m) => h("li", { key: `${m.time} ${m.from} ${m.to} ${m.text}` },
        h("div.row", {}, name(m.from), h("span.muted", {}, "to"), name(m.to), h("time.muted", { datetime: m.time }, timeOfDay(m.time))),
        quote(m.about),
        h("p.text", {}, m.text))))),
    mailCard(run));
}

/** @param {string} run @param {string} to @param {string} text */
export async function sendMail(run, to, text) {
  await send("POST", path`/runs/${run}/mail`, { to, text });
  return `Your message has gone to the agent of ${to}.`;
}

/** A task that has been offered stays in the list, so a choice never turns into another. The server refuses mail that comes too late. @param {API.Run} run */
function mailCard(run) {
  const key = "mail " + run.id;
  const offered = remember(key, () => new Set([draftOf(key)?.to].filter((id) => id !== undefined)));
  const readers = new Set(run.tasks.filter(unfinished).map((t) => t.id));
  for (const id of readers) offered.add(id);
  return offered.size > 0 && card("Write to an agent",
    form({ key, subject: run.id, act: ({ to, text }) => sendMail(run.id, to, text) },
      field("To", h("select", { name: "to" }, [...offered].map((id) => h("option", { key: id, value: id }, id, !readers.has(id) && " (has ended)")))),
      field("Message", h("textarea", { name: "text", rows: 4, required: true })),
      h("div.row", {}, h("button.button.primary", {}, "Send"))));
}
