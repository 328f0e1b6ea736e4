// Who is doing what, what is stuck and why, what it has cost, and what needs a person.
import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { amount, cost, count, duration, firstLine, money, sentence, timeOfDay } from "../format.js";
import { amendCard, directionsCard } from "../parts/amend.js";
import { byUrgency, capped, card, empty, findings, meter, progress, scroller, shownState, table, taskLink, taskPills } from "../parts/bits.js";
import { commandsCard } from "../parts/commands.js";
import { graph } from "../parts/graph.js";
import { needList } from "../parts/needs.js";
import { pauseCard } from "../parts/pause.js";

/** @typedef {import("../dom.js").Child} Child */

/** @type {import("./run.js").Tab} */
export async function overview(run, query) {
  /** @type {API.Happening[]} */
  const activity = await load(path`/runs/${run.id}/activity`);
  const tasks = run.tasks.filter((t) => Object.hasOwn(run.graph, t.id));
  const notices = [
    ...(run.redGates ?? []).map((gate) => `The gate ${gate} fails, which a person has allowed.`),
    ...(run.flakyGates ?? []).map((gate) => `The gate ${gate} is flaky.`),
    ...(run.notices ?? []).map(sentence),
  ];
  return [
    tiles(run, tasks),
    run.pauses?.map((pause) => pauseCard(run, pause)),
    needList(run.needs, 3),
    card("Graph", tasks.length ? graph(run, tasks) : empty(run.live ? "The planner is at work." : "There is no plan.")),
    h("div.columns", {},
      h("div.stack.wide", {},
        tasks.length > 0 && card("Tasks", taskTable(run, tasks, query)),
        amendCard(run),
        run.directions && directionsCard(run, run.directions),
        run.findings && card("Findings", findings(run.findings)),
        run.refusals && card("Refused by the sandbox", refusals(run.refusals)),
        notices.length > 0 && card("Notices", h("ul.list", {}, notices.map((text) => h("li.text", { key: text }, text))))),
      h("div.stack.wide", {},
        card("Activity", activity.length ? feed(run, activity) : empty("Nothing has happened yet.")),
        commandsCard(run))),
  ];
}

/** @param {string} name @param {Child} value @param {Child} detail @param {Child} [bar] */
export const tile = (name, value, detail, bar) =>
  h("div.card.tile", {}, h("div.muted", {}, name), h("div.figure", {}, value), h("div.muted.detail", {}, detail), bar);

/** @param {API.Run} run */
export function budgetTiles(run) {
  const { tokens, usd, time } = run.budget;
  const unknown = run.unmeteredTurns && !run.estimated ? `; ${count(run.unmeteredTurns, "turn")} unmetered` : "";
  /** The figure includes what is estimated, and leaves out what is reserved. @param {keyof API.Usage} unit @param {(n: number) => string} format */
  const parts = (unit, format) => /** @type {const} */ (["estimated", "reserved"]).map((name) => {
    const part = run[name]?.[unit];
    return part ? h("div", {}, `${format(part)} ${name}`) : null;
  });
  const spent = (unknown || run.unreported) && !run.tokens ? "–" : amount(run.tokens) + (unknown && "+");
  return [
    tile("Tokens", [spent, run.usd && !usd ? h("small", {}, ` ${money(run.usd)}`) : null], [`of ${amount(tokens)}${unknown}`, parts("tokens", amount), !usd && parts("usd", money)], meter(run.tokens, tokens)),
    usd ? tile("Money", run.unreported && !run.usd ? "–" : money(run.usd ?? 0), [`of ${money(usd)}`, parts("usd", money)], meter(run.usd ?? 0, usd)) : null,
    tile("Time", duration(run.seconds), `of ${time}`, meter(run.seconds, run.budgetSeconds)),
  ];
}

/** @param {API.Run} run @param {API.TaskStatus[]} tasks */
function tiles(run, tasks) {
  /** @type {Record<string, number>} */
  const states = {};
  for (const state of tasks.map(shownState)) states[state] = (states[state] ?? 0) + 1;
  const working = tasks.filter((t) => shownState(t) === "working").map((t) => t.id);
  const others = Object.entries(states).filter(([state]) => state !== "done").map(([state, n]) => `${n} ${state}`);
  return h("div.tiles", {},
    tile("Done", [states.done ?? 0, h("small", {}, ` of ${tasks.length}`)], others.join(", ") || (tasks.length ? "all landed" : "no plan yet"), progress(states).bar),
    tile("At work", working.length, working.join(", ") || "no task"),
    tile("Merge queue", run.queue?.length ?? 0, run.queue?.join(" → ") ?? "empty"),
    budgetTiles(run));
}

/** @type {Record<string, string>} */
const acts = { read: "Reading", write: "Writing to", network: "Connecting to", sockets: "Connecting to the socket" };

/** @param {API.SandboxRefusal[]} list */
function refusals(list) {
  const background = list.filter((r) => r.background).map((r) => r.target);
  return h("ul.list", {},
    list.filter((r) => !r.background).map((r) => h("li", {},
      h("p.text", {}, `${acts[r.access]} ${r.target}, by ${r.by}`, r.task && ` (task ${r.task})`),
      h("p.text", {}, r.setting ? [r.risk && `${r.risk} `, "To allow it: ", h("code", {}, r.setting)] : "No setting can allow that."))),
    background.length > 0 && h("li.text.muted", {}, `Telemetry and update checks, which programs work without: ${background.join(", ")}`));
}

/** @param {API.Run} run @param {API.TaskStatus[]} tasks @param {URLSearchParams} query */
function taskTable(run, tasks, query) {
  const [shown, more] = capped(tasks.toSorted(byUrgency), query);
  const why = (/** @type {API.TaskStatus} */ t) => t.wait?.text ?? t.reason ?? (t.unverified && `unverified by ${t.unverified.join(", ")}`);
  return [
    table("Tasks", ["Task", "State", "Goal", ">Spent"], shown.map((t) => ({
      key: t.id,
      cells: [
        taskLink(run.id, t.id), taskPills(t),
        h("div.prose", {}, firstLine(t.goal), h("div.muted", {}, firstLine(why(t) ?? ""))),
        t.attempts > 0 && [duration(t.seconds), h("div.muted", {}, cost(t))],
      ],
    }))),
    more,
  ];
}

/** @type {Record<string, string>} */
const eventTones = {
  "land.ended": "good", "attempt.started": "busy", "queue.joined": "near", "task.sent_back": "warn", "person.asked": "warn", "arbiter.clash": "warn",
  "agent.throttled": "warn", "agent.resumed": "good", "amendment.requested": "near", "task.taken": "near", "folder.submitted": "near",
};

/** @param {API.Run} run @param {API.Happening[]} activity */
const feed = (run, activity) =>
  scroller("div.feed", "Activity", h("ol", { steady: true }, activity.map((e) =>
    h("li", { key: e.seq, class: eventTones[e.type] ?? "idle" },
      h("time.muted", { datetime: e.time }, timeOfDay(e.time)),
      h("span.text", {}, e.task && [taskLink(run.id, e.task), " "], e.text)))));
