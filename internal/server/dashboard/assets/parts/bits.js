// The small pieces that every page is made of.
import { path } from "../api.js";
import { h } from "../dom.js";

/** @typedef {import("../dom.js").Child} Child */

const tones = {
  good: ["done", "passed", "cached", "applied"],
  busy: ["working", "planning", "executing", "held"],
  near: ["checking", "ready", "queued", "reviewing", "taken"],
  warn: ["escalated", "paused", "degraded", "flaky", "suspect", "minor", "stopped"],
  bad: ["failed", "must-fix", "refused", "compensated", "breaking", "unreadable"],
};

const toneOf = new Map(Object.entries(tones).flatMap(([name, states]) => states.map((state) => [state, name])));

/** The class that colours a state. @param {string} state */
export const tone = (state) => toneOf.get(state) ?? "idle";

/** @param {string} state @param {string} [text] */
export const pill = (state, text = state) => h("span.pill", { class: tone(state) }, text);

/** A run whose process has died is shown as stopped, whatever its state. @param {API.Head} run */
export const runPill = (run) => pill(!run.live && ["busy", "near"].includes(tone(run.state)) ? "stopped" : run.state);

/** @param {{state: string, dropped?: boolean, stopped?: boolean}} task */
export const shownState = (task) => (task.dropped ? "dropped" : task.stopped ? "stopped" : task.state);

/** @param {API.TaskStatus} task */
export const taskPills = (task) => h("span.row", {}, pill(shownState(task)), task.ahead && h("span.pill.near", { title: `ahead of ${task.ahead.join(", ")}` }, "ahead"));

/** @param {API.TaskStatus} task */
export const unfinished = (task) => !["done", "degraded", "skipped", "failed", "compensated", "cancelled"].includes(task.state);

/** @param {string} state of a run */
export const isOver = (state) => ["done", "failed", "cancelled"].includes(state);

const urgency = ["bad", "warn", "busy", "near", "idle", "good"];

/** Sorts the tasks that are stuck first, and then those that work. @param {API.TaskStatus} a @param {API.TaskStatus} b */
export const byUrgency = (a, b) => urgency.indexOf(tone(shownState(a))) - urgency.indexOf(tone(shownState(b)));

/** @param {string} run @param {string} task */
export const taskLink = (run, task) => h("a.id", { href: path`/runs/${run}/tasks/${task}` }, task);

/** @param {string} run @param {string[]} tasks */
export const taskLinks = (run, tasks) => h("span.row", {}, tasks.map((task) => taskLink(run, task)));

/** @param {string[]} paths */
export const codes = (paths) => h("span.row", {}, paths.map((text) => h("code", {}, text)));

/** @param {string} text */
export const empty = (text) => h("p.empty", {}, text);

/** Stands in for something that has not loaded. @param {{error?: Error, retry: () => void}} result */
export const loading = ({ error, retry }) =>
  h("p.empty", {}, error ? [`This could not be loaded: ${error.message}. `, h("button.button", { onclick: retry }, "Try again")] : "Loading…");

/** What a person responded to, which an agent may have written. @param {string | undefined} text */
export const quote = (text) => text && h("blockquote.text.muted", {}, text);

/** @param {[kind: string, text: string][]} keys @param {string} [shape] */
export const legend = (keys, shape) => h("div.row.legend", { class: shape }, keys.map(([kind, text]) => h("span.key.muted", { class: kind }, text)));

/** @param {string} title @param {Child[]} body */
export const card = (title, ...body) => h("section.card", { key: title }, h("h2", {}, title), body);

/** Something that may scroll, which a keyboard must be able to reach. @param {string} tag @param {string} label @param {Child[]} body */
export const scroller = (tag, label, ...body) => h(tag + ".scroller", { tabindex: 0, role: "group", "aria-label": label }, body);

/**
 * A heading that begins with ">" is that of a column of numbers.
 * @param {string} label @param {string[]} headings @param {{key: string | number, cells: Child[]}[]} rows
 */
export function table(label, headings, rows) {
  const columns = headings.map((heading) => ({ class: heading.startsWith(">") && "number", "data-heading": heading.replace(">", "") }));
  return scroller("div", label, h("table", {},
    h("thead", {}, h("tr", {}, columns.map((column) => h("th", { class: column.class }, column["data-heading"])))),
    h("tbody", { steady: true }, rows.map(({ key, cells }) => h("tr", { key }, cells.map((cell, i) => h("td", columns[i], cell)))))));
}

/** Rows without a value are left out. @param {[string, Child][]} rows */
export const facts = (rows) =>
  h("dl.facts", {}, rows.map(([name, value]) => value && [h("dt", {}, name), h("dd", {}, value)]));

/** @param {string} label @param {[href: string, text: Child, current: boolean][]} links */
export const tabs = (label, links) =>
  h("nav.tabs", { key: label, "aria-label": label }, links.map(([href, text, current]) => h("a", { key: href, href, "aria-current": current && "page" }, text)));

/** A bar of parts of a whole. Screen readers skip it, so put the numbers beside it. @param {[tone: string, size: number][]} parts @param {number} whole */
export const bar = (parts, whole) =>
  h("div.bar", { "aria-hidden": "true" }, parts.filter(([, size]) => size > 0).map(([name, size]) =>
    h("span", { key: name, class: name, style: { width: `${Math.min(100, (100 * size) / whole)}%` } })));

/** @param {number} used @param {number} limit */
export const meter = (used, limit) => bar([[used > 0.8 * limit ? "warn" : "accent", used]], limit);

/** @param {Record<string, number>} states how many tasks are in each */
export function progress(states) {
  const sum = (/** @type {string} */ name) => Object.entries(states).reduce((n, [state, size]) => n + (!name || tone(state) === name ? size : 0), 0);
  return { total: sum(""), bar: bar(["good", "near", "busy", "warn", "bad"].map((name) => [name, sum(name)]), sum("")) };
}

/** @param {API.Finding} f */
export const finding = (f) => [
  h("div.row", {}, pill(f.severity), f.file && h("code", {}, f.file, f.line ? `:${f.line}` : ""), h("span.muted", {}, [f.role, f.task].filter(Boolean).join(" · "))),
  h("p.text", {}, f.message),
];

/** @param {API.Finding[]} list */
export const findings = (list) => h("ul.list", {}, list.map((f) => h("li", { key: JSON.stringify(f) }, finding(f))));

/** How many rows a long list shows, until the person asks for all. */
const mostRows = 100;

/** @template T @param {T[]} items @param {URLSearchParams} query @returns {[shown: T[], more: Child]} */
export function capped(items, query) {
  if (query.has("all") || items.length <= mostRows) return [items, null];
  return [items.slice(0, mostRows), h("p.more", {}, h("a", { href: location.pathname + "?all" }, `Show all ${items.length}`))];
}
