import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { capped, card, empty, legend, scroller, table, taskLink } from "../parts/bits.js";
import { gain } from "../parts/gain.js";

/** Any other activity is a wait. @type {Record<string, string>} */
const kinds = { agent: "busy", planning: "busy", undo: "bad", review: "near", checks: "good", gates: "good", sync: "good", landing: "good", person: "warn" };
/** @type {[kind: string, text: string][]} */
const keys = [["busy", "agent"], ["near", "review"], ["good", "gates and landing"], ["bad", "failed"], ["warn", "waits for a person"], ["wait", "other waits"], ["chain", "deciding chain"]];

/** @param {API.Span} span */
const kindOf = (span) => (span.failed ? "bad" : kinds[span.activity] ?? "wait");

/** @param {API.Span} span @returns {string} */
function words(span) {
  if (span.failed) return `${words({ ...span, failed: false })} (failed)`;
  if (span.attempt) return `attempt ${span.attempt}${span.cause ? ` after ${span.cause}` : ""}`;
  if (span.beside) return `${span.activity} and ${span.beside}`;
  if (span.activity in kinds && span.activity !== "person") return span.activity;
  return `waits for ${span.activity}${span.for ? ` ${span.for}` : ""}`;
}

/** @type {import("./run.js").Tab} */
export async function timeline(run, query) {
  /** @type {API.Report} */
  const report = await load(path`/runs/${run.id}/report`);
  if (!report.seconds) return empty("No time has passed yet.");
  const [steps, moreSteps] = capped(report.chain, query);
  const times = Object.entries(report.time).sort((a, b) => b[1] - a[1]);
  return [
    card("Timeline", chart(run, report, query)),
    gain(report),
    h("div.columns", {},
      card("Deciding chain",
        h("p.muted", {}, "Each step could start only when the one before it ended. Only shortening these shortens the run."),
        table("Deciding chain", ["Task", "Step", "Had waited for", ">Time"], steps.map((step) => ({
          key: step.start,
          cells: [step.task ? taskLink(run.id, step.task) : "the run", words(step), step.after && h("span.muted", {}, step.after), duration(step.end - step.start)],
        }))),
        moreSteps),
      card("Work and waits",
        h("p.muted", {}, "Summed over all tasks. A task's reviews and gates may run at the same time."),
        table("Work and waits", ["Activity", ">Time"], times.map(([activity, seconds]) => ({
          key: activity,
          cells: [h("span.key", { class: kinds[activity] ?? "wait" }, words({ activity, start: 0, end: 0 })), duration(seconds)],
        }))))),
  ];
}

/** @param {API.Run} run @param {API.Report} report @param {URLSearchParams} query */
function chart(run, report, query) {
  const place = (/** @type {API.Span} */ s) => ({ left: `${(100 * s.start) / report.seconds}%`, width: `${(100 * (s.end - s.start)) / report.seconds}%` });
  /** @param {string | undefined} task @param {API.Span[]} spans */
  const lane = (task, spans) => [
    h("div", { key: `name ${task}` }, task ? taskLink(run.id, task) : h("span.muted", {}, "the run")),
    h("div.lane", { key: `lane ${task}` },
      spans.map((s) => h("span.span", { class: kindOf(s), style: place(s), title: `${words(s)}, ${duration(s.end - s.start)}` }, h("span", {}, words(s)))),
      report.chain.filter((step) => step.task === task).map((step) => h("span.chain", { style: place(step) }))),
  ];
  const [tasks, more] = capped(report.tasks.filter((t) => t.spans.length > 0), query);
  return [
    scroller("div", "Timeline", h("div.gantt", {},
      h("div"), h("div.axis.muted", {}, [0, 1, 2, 3, 4].map((i) => h("span", {}, duration((i * report.seconds) / 4)))),
      lane(undefined, report.spans),
      tasks.flatMap((t) => lane(t.id, t.spans)))),
    more,
    legend(keys),
  ];
}
