import { get, path, Problem, send } from "../api.js";
import { h } from "../dom.js";
import { cost, count, duration, firstLine, sentence, short, timeOfDay } from "../format.js";
import { card, codes, empty, facts, findings, pill, tabs, taskLinks } from "../parts/bits.js";
import { field, form } from "../parts/form.js";
import { needCard } from "../parts/need.js";
import { pauseCard } from "../parts/pause.js";
import { block, diff, jobFile } from "../parts/text.js";
import { unfinished } from "./mail.js";

/** @typedef {import("../dom.js").Child} Child */

/** @type {[slug: string, title: string, (run: string, task: API.Task, query: URLSearchParams) => Child | Promise<Child>][]} */
const taskTabs = [
  ["", "Transcript", (run, task, query) => jobFile(run, task.jobs.filter((j) => j.agent), "transcript", query)],
  ["brief", "Brief", (run, task, query) => jobFile(run, task.jobs.filter((j) => j.agent), "brief", query)],
  ["tools", "Tool calls", (_, task) => toolCalls(task)],
  ["diff", "Diff", async (run, task) => diff(/** @type {API.Text} */ (await get(path`/runs/${run}/tasks/${task.status.id}/diff`)).text)],
  ["gates", "Gates", (run, task, query) => jobFile(run, task.jobs.filter((j) => !j.agent), "transcript", query)],
  ["findings", "Findings", (_, task) => remarks(task)],
];

/** @param {API.Run} run @param {string} id @param {string | undefined} slug @param {URLSearchParams} query @returns {Promise<import("../app.js").Page>} */
export async function taskPage(run, id, slug = "", query) {
  const here = path`/runs/${run.id}/tasks/${id}`;
  /** @type {API.Task} */
  const task = await get(here);
  const { status } = task;
  const tab = taskTabs.find(([name]) => name === slug);
  if (!tab) throw new Problem("A task has no such page.", 404);
  const body = [
    h("div.heading", {}, h("div", {},
      h("a.back", { href: path`/runs/${run.id}` }, "← ", firstLine(run.goal)),
      h("h1", { tabindex: -1 }, h("span.id.muted", {}, id, " "), firstLine(status.goal)),
      h("div.row", {},
        pill(status.dropped ? "dropped" : status.state),
        h("span.muted", {}, [status.role, count(status.attempts, "attempt"), duration(status.seconds), cost(status)].join(" · ")),
        status.wait && h("span.text", {}, sentence(status.wait.text)),
        status.reason && !["escalated", "taken"].includes(status.state) && h("span.text", {}, sentence(status.reason))))),
    status.state === "waiting" && run.pauses?.map((pause) => pauseCard(run, pause)),
    run.needs.filter((need) => need.task === id).map(needCard),
    tabs("Task", taskTabs.map(([name, title]) => [here + (name && "/" + name), title, name === slug])),
    h("div.columns", { key: here },
      h("div.card.stack", { key: slug }, await tab[2](run.id, task, query)),
      h("div.stack.wide", {}, (unfinished(status) || status.state === "failed") && steering(run.id, status), about(run.id, task))),
  ];
  return { title: `${id} · ${run.id}`, body, run };
}

/** @param {string} run @param {API.Task} task */
function about(run, { spec, status }) {
  const texts = (/** @type {string[] | undefined} */ items) => items?.map((text) => h("p", {}, text));
  return card("About", facts([
    ["Goal", status.goal !== firstLine(status.goal) && status.goal],
    ["Background", spec.background],
    ["Constraints", texts(spec.constraints)],
    ["Depends on", spec.dependsOn && taskLinks(run, spec.dependsOn)],
    ["Writes", spec.writes && codes(spec.writes)],
    ["Reads", spec.reads && codes(spec.reads)],
    ["Group", spec.group],
    ["Acceptance", texts(spec.acceptance?.flatMap(Object.entries).map(([kind, what]) => `${kind}: ${what}`))],
    ["Role", status.role],
    ["Taken by", status.takenBy],
    ["Done by", !status.takenBy && status.author],
    ["Approach", status.approach],
    ["Summary", status.report?.summary],
    ["Why", status.report?.why],
    ["Risks", texts(status.report?.risks)],
    ["Commit", status.commit && h("span.id", {}, short(status.commit))],
    ["Unverified by", status.unverified?.join(", ")],
  ]));
}

/** @param {string} run @param {API.TaskStatus} task */
function steering(run, task) {
  /** @param {Record<string, string>} fields */
  async function act({ verb, text }) {
    if (verb === "say") await send("POST", path`/runs/${run}/mail`, { to: task.id, text });
    else if (verb === "retry" || confirm(`${sentence(verb)} the task ${task.id}? Its work is kept, and does not land.`)) {
      await send("POST", path`/runs/${run}/answer`, { verb, task: task.id, note: text });
    }
  }
  const button = (/** @type {string} */ value, /** @type {string} */ text) => h("button.button", { name: "verb", value }, text);
  return card("Steer", form(`steer ${run}/${task.id}`, act,
    field("Message", h("textarea", { name: "text", rows: 2 }), "its agent reads it before the task lands"),
    h("div.row", {}, task.state === "failed" ? button("retry", "Retry") : [button("say", "Send"), button("cancel", "Cancel task")], button("skip", "Skip task"))));
}

/** @param {API.Task} task */
const toolCalls = ({ toolCalls: calls }) => [
  h("p.muted", {}, "Calls of the team's tools. An agent's own, such as edits and commands, are marked in its transcript."),
  calls.length === 0 ? empty("It has called none.") : h("ul.list", {}, calls.map((call) => h("li.stack", {},
    h("div.row", {}, h("b.id", {}, call.tool), call.refused && pill("refused"), h("time.muted", { datetime: call.time }, timeOfDay(call.time))),
    call.arguments && block("Arguments", call.arguments),
    call.result && h("details", {}, h("summary", {}, "Result"), block("Result", call.result))))),
];

/** @param {API.Task} task */
function remarks(task) {
  const all = [...task.flaws.map((message) => ({ severity: "must-fix", role: "built-in checks", message })), ...task.findings];
  return [
    h("h2", {}, "Findings"),
    all.length ? findings(all) : empty("Nothing stands against its work."),
    task.setbacks.length > 0 && [
      h("h2", {}, "Sent back"),
      h("ul.list", {}, task.setbacks.toReversed().map((s) => h("li.stack", {},
        h("div.row", {}, h("span.pill.warn", {}, s.cause), h("span.text", {}, sentence(s.summary)), h("time.muted", { datetime: s.time }, timeOfDay(s.time))),
        s.evidence && block("Evidence", s.evidence)))),
    ],
  ];
}
