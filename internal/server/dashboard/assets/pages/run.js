// What all of a run's pages share: its heading, and the tabs between them.
import { path, Problem, send } from "../api.js";
import { load, preload } from "../data.js";
import { h } from "../dom.js";
import { firstLine, sentence, short } from "../format.js";
import { confirmStop, resume } from "../parts/answer.js";
import { isOver, runPill, tabs } from "../parts/bits.js";
import { form } from "../parts/form.js";
import { leases } from "./leases.js";
import { logs } from "./logs.js";
import { mail } from "./mail.js";
import { overview } from "./overview.js";
import { runReview } from "./review.js";
import { spend } from "./spend.js";
import { taskPage } from "./task.js";
import { timeline } from "./timeline.js";

/** @typedef {(run: API.Run, query: URLSearchParams) => Promise<import("../dom.js").Child>} Tab */

/** `source` is the part of the run that a tab loads first. @type {{slug: string, title: string, source: string, draw: Tab}[]} */
const runTabs = [
  { slug: "", title: "Overview", source: "activity", draw: overview },
  { slug: "review", title: "Review", source: "change", draw: runReview },
  { slug: "timeline", title: "Timeline", source: "report", draw: timeline },
  { slug: "leases", title: "Leases and contracts", source: "leases", draw: leases },
  { slug: "mail", title: "Mail", source: "mail", draw: mail },
  { slug: "spend", title: "Spend", source: "report", draw: spend },
  { slug: "logs", title: "Plan and logs", source: "jobs", draw: logs },
];

/** @param {string} id @param {string[]} rest of the path @param {URLSearchParams} query @returns {Promise<import("../app.js").Page>} */
export async function runPage(id, [slug = "", task, taskSlug], query) {
  if (slug === "tasks" && task) return taskPage(id, task, taskSlug, query);
  const [here, tab] = [path`/runs/${id}`, runTabs.find((t) => t.slug === slug)];
  if (!tab) throw new Problem("A run has no such page.", 404);
  preload(`${here}/${tab.source}`);
  /** @type {API.Run} */
  const run = await load(here);
  const body = [
    heading(run),
    tabs("Run", runTabs.map((t) => [here + (t.slug && "/" + t.slug), t.title, t === tab])),
    h("div.stack.wide", { key: slug }, await tab.draw(run, query)),
  ];
  return { title: `${tab.title} · ${id}`, subject: here, body, run };
}

/** Each button has a place of its own, so that one never appears where the other was. @param {API.Run} run */
function heading(run) {
  /** @param {import("../drafts.js").Fields} fields */
  async function act({ action }) {
    if (action === "resume") return resume(run.id);
    await send("POST", path`/runs/${run.id}/cancel`);
    return "The run has been cancelled, and its work is kept.";
  }
  const over = isOver(run.state);
  return h("div.heading", {},
    h("div", {},
      h("h1", { tabindex: -1 }, firstLine(run.goal)),
      h("div.row", {},
        runPill(run), run.stage && h("span.muted", {}, `stage ${run.stage}`),
        h("span.muted", {}, h("span.id", {}, run.branch), ` from ${run.baseName} at `, h("span.id", {}, short(run.base))),
        run.wait && h("span.text", {}, sentence(run.wait.text)),
        run.reason && over && h("span.text", {}, sentence(run.reason)))),
    form({ key: "run " + run.id, subject: run.id, act }, h("div.slots", {},
      h("div", {}, run.resumable && h("button.button", { name: "action", value: "resume" }, "Resume run")),
      h("div", {}, !over && h("button.button", { name: "action", value: "cancel", "data-confirm": confirmStop }, "Cancel run")))));
}
