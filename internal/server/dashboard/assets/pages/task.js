import { path, Problem, send } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { draftOf } from "../drafts.js";
import { cost, count, duration, firstLine, sentence, short, timeOfDay } from "../format.js";
import { confirmSkip } from "../parts/answer.js";
import { card, codes, empty, facts, findings, isOver, pill, tabs, taskLinks, taskPills, unfinished } from "../parts/bits.js";
import { commandsCard } from "../parts/commands.js";
import { field, form } from "../parts/form.js";
import { jobFile } from "../parts/jobs.js";
import { needList } from "../parts/needs.js";
import { pauseCard } from "../parts/pause.js";
import { review } from "../parts/review.js";
import { block } from "../parts/text.js";
import { everTrue } from "../visit.js";
import { sendMail } from "./mail.js";

/** @typedef {import("../dom.js").Child} Child */

/** @type {{slug: string, title: string, wide?: boolean, draw: (run: string, task: API.Task, query: URLSearchParams) => Child | Promise<Child>}[]} */
const taskTabs = [
  { slug: "", title: "Transcript", draw: (run, task, query) => jobFile(run, task.jobs.filter((j) => j.agent), "transcript", query) },
  { slug: "diff", title: "Diff", wide: true, draw: (run, task) => taskReview(run, task.status) },
  { slug: "brief", title: "Brief", draw: (run, task, query) => jobFile(run, task.jobs.filter((j) => j.agent), "brief", query) },
  { slug: "tools", title: "Tool calls", draw: (_, task) => toolCalls(task) },
  { slug: "gates", title: "Gates", draw: (run, task, query) => jobFile(run, task.jobs.filter((j) => !j.agent), "transcript", query) },
  { slug: "findings", title: "Findings", draw: (_, task) => remarks(task) },
];

/** @param {string} runID @param {string} id @param {string | undefined} slug @param {URLSearchParams} query @returns {Promise<import("../app.js").Page>} */
export async function taskPage(runID, id, slug = "", query) {
  const [here, tab] = [path`/runs/${runID}/tasks/${id}`, taskTabs.find((t) => t.slug === slug)];
  if (!tab) throw new Problem("A task has no such page.", 404);
  /** @type {[API.Run, API.Task]} */
  const [run, task] = await Promise.all([load(path`/runs/${runID}`), load(here)]);
  const { status } = task;
  const content = await tab.draw(run.id, task, query);
  const side = [steering(run, status), about(run.id, task), commandsCard(run, id)];
  const body = [
    h("div.heading", {}, h("div", {},
      h("a.back", { href: path`/runs/${run.id}` }, "← ", firstLine(run.goal)),
      h("h1", { tabindex: -1 }, h("span.id.muted", {}, id, " "), firstLine(status.goal)),
      h("div.row", {},
        taskPills(status),
        h("span.muted", {}, [status.role, count(status.attempts, "attempt"), duration(status.seconds), cost(status)].join(" · ")),
        status.wait && h("span.text", {}, sentence(status.wait.text)),
        status.reason && !["escalated", "taken"].includes(status.state) && h("span.text", {}, sentence(status.reason))))),
    status.state === "waiting" && run.pauses?.map((pause) => pauseCard(run, pause)),
    needList(run.needs.filter((need) => need.task === id || (!need.task && need.verbs.length === 0))), // A run that must be resumed holds up each task.
    tabs("Task", taskTabs.map((t) => [here + (t.slug && "/" + t.slug), t.title, t === tab])),
    tab.wide
      ? h("div.stack.wide", { key: slug }, content, h("div.sides", {}, side))
      : h("div.columns", { key: slug }, h("div.card.stack", {}, content), h("div.stack.wide", {}, side)),
  ];
  return { title: `${id} · ${run.id}`, subject: here, body, run };
}

/** @param {string} run @param {API.TaskStatus} task */
const taskReview = async (run, task) =>
  review({ id: "task", run, task: task.id, readsMail: unfinished(task) }, await load(path`/runs/${run}/tasks/${task.id}/change`));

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

/** The card and its buttons stay when the task ends. The server then refuses what comes too late. @param {API.Run} run @param {API.TaskStatus} task */
function steering({ id: run, state }, task) {
  const key = `steer ${run} ${task.id}`;
  const open = unfinished(task);
  const restorable = task.state === "failed" || (task.state === "cancelled" && !task.dropped && !isOver(state));
  /** @param {import("../drafts.js").Fields} fields */
  async function act({ verb, text }) {
    if (verb === "send") return sendMail(run, task.id, text);
    if (verb === "retry" && !restorable) throw new Problem(`The task is ${task.state} now.`, 409); // Retry would answer its next question.
    await send("POST", path`/runs/${run}/answer`, { verb, task: task.id, note: text });
    return { retry: "The task tries again.", cancel: "The task has been cancelled." }[verb] ?? "The task has been skipped.";
  }
  /** @param {string} verb @param {string} text @param {boolean} fits @param {string} [question] */
  const button = (verb, text, fits, question) =>
    everTrue(`${key} ${verb}`, fits) && h("button.button", { name: "verb", value: verb, "data-confirm": question }, text);
  return everTrue(key, open || restorable || !!draftOf(key)) && card("Steer", form({ key, subject: `${run} / ${task.id}`, act },
    field("Message", h("textarea", { name: "text", rows: 2 }), "its agent reads it before the task lands"),
    h("div.row", {},
      button("send", "Send", open),
      button("cancel", "Cancel task", open, `Cancel the task ${task.id}? Its work is kept, and does not land.`),
      button("skip", "Skip task", open || restorable, confirmSkip(task.id)),
      button("retry", "Retry", restorable))));
}

/** @param {API.Task} task */
const toolCalls = ({ toolCalls: calls }) => [
  h("p.muted", {}, "Calls of the team's tools. An agent's own, such as edits and commands, are marked in its transcript."),
  calls.length === 0 ? empty("It has called none.") : h("ul.list", {}, calls.map((call) => h("li.stack", { key: `${call.time} ${call.tool} ${call.arguments}` },
    h("div.row", {}, h("b.id", {}, call.tool), call.refused && pill("refused"), h("time.muted", { datetime: call.time }, timeOfDay(call.time))),
    call.arguments && block("Arguments", call.arguments),
    call.result && h("details", {}, h("summary", {}, "Result"), block("Result", call.result))))),
];

/** @param {API.Task} task */
function remarks(task) {
  const all = [...task.flaws.map((message) => ({ severity: "must-fix", role: "built-in checks", message })), ...task.findings];
  return [
    h("h2", {}, "Findings"),
    all.length ? findings(all) : empty("There are no findings on its work."),
    task.setbacks.length > 0 && [
      h("h2", {}, "Sent back"),
      h("ul.list", {}, task.setbacks.toReversed().map((s) => h("li.stack", { key: s.time + s.cause },
        h("div.row", {}, h("span.pill.warn", {}, s.cause), h("span.text", {}, sentence(s.summary)), h("time.muted", { datetime: s.time }, timeOfDay(s.time))),
        s.evidence && block("Evidence", s.evidence)))),
    ],
  ];
}
