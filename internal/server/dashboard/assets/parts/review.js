// A change to review: the list of its files, and each file's diff with the findings and comments on it.
import { h } from "../dom.js";
import { count, short } from "../format.js";
import { redraw } from "../live.js";
import { withSymbols } from "../terminal.js";
import { recall, remember } from "../visit.js";
import { card, empty, finding, findings, scroller, taskLinks } from "./bits.js";
import { comments } from "./comment.js";
import { counts, fileBox, showFile } from "./file.js";

/**
 * @typedef {object} Subject
 * @property {string} id tells this view of a change from the others on the page
 * @property {string} run
 * @property {string} [task] is left out for the whole run's change
 * @property {boolean} [readsMail] is true while a comment can go to the task's agent
 *
 * @typedef {{path?: string, side: "old" | "new", line?: number, draw: (onItsLine: boolean) => import("../dom.js").Child}} Remark a finding or a comment
 */

/**
 * The change that the person began to read stays displayed until they ask for a newer one.
 * @param {Subject} subject @param {API.Change} latest
 */
export function review(subject, latest) {
  const state = remember(reviewKey(subject.task), () => ({ change: latest, outdated: false }));
  const contents = (/** @type {API.Change} */ { files }) => JSON.stringify(files.map((file) => [file.path, file.version]));
  if (state.change.files.length === 0 || contents(state.change) === contents(latest)) state.change = latest;
  const { change } = state;
  state.outdated = change !== latest;
  if (change.files.length === 0) return h("div.card", {}, empty(subject.task ? "No file has changed." : "Nothing has landed yet."));
  const showLatest = () => {
    state.change = latest;
    redraw();
  };
  return h("div.stack", {},
    h("div.card.summary", { class: state.outdated && "outdated" },
      h("div.row", {}, h("b", {}, count(change.files.length, "file")), counts(totals(change.files)), origin(subject, change)),
      state.outdated
        ? h("div.row", {}, h("b.toned.warn", {}, "This is out of date."), h("button.button.primary", { onclick: showLatest }, "Show the newer change"))
        : h("span.muted", {}, "To comment on a line, click its number.")),
    h("div.review", {}, fileList(subject, change), changedFiles(subject, change)));
}

/** @param {string | undefined} task */
const reviewKey = (task) => `review ${task ?? ""}`;

/** Whether the page shows an earlier change of a task than its latest. @param {string} task @returns {boolean} */
export const showsOutdatedChange = (task) => !!recall(reviewKey(task))?.outdated;

/** @param {API.ChangedFile[]} files */
const totals = (files) => ({ added: files.reduce((n, file) => n + file.added, 0), removed: files.reduce((n, file) => n + file.removed, 0) });

/** @param {Subject} subject @param {API.Change} change */
function origin({ run, task }, { before, after, landed, with: others, ahead }) {
  const commit = (/** @type {string | undefined} */ id) => h("span.id", {}, short(id ?? ""));
  if (!task) return h("span.muted", {}, "from ", commit(before), " to ", commit(after));
  if (landed) return [h("span.pill.good", {}, "landed"), h("span.muted", {}, "as ", commit(after), others.length > 0 && ", together with"), taskLinks(run, others)];
  return [
    h("span.pill.idle", {}, "not landed"),
    ahead.length > 0 && [h("span.pill.near", {}, "ahead"), h("span.muted", {}, "It builds on, and does not show, the unlanded work of"), taskLinks(run, ahead)],
  ];
}

/** @param {Subject} subject @param {API.Change} change */
function fileList(subject, change) {
  const withFindings = new Set(change.findings.map((f) => f.file));
  return h("nav.card.files", { "aria-label": "Files" }, scroller("div", "List of files", h("ul", {}, change.files.map((file) =>
    h("li", { key: file.path },
      h("button", { onclick: () => showFile(subject, file) },
        h("span.status", { class: file.status, title: file.status }, file.status[0].toUpperCase()),
        h("span.path", {}, withSymbols(file.path), withFindings.has(file.path) && h("span.toned.warn", { title: "has findings" }, " ●")),
        counts(file)))))));
}

/** @param {Subject} subject @param {API.Change} change */
export function changedFiles(subject, change) {
  const paths = new Set(change.files.map((file) => file.path));
  const general = change.findings.filter((f) => !paths.has(f.file ?? ""));
  /** @type {Remark[]} */
  const remarks = [
    ...change.findings.filter((f) => paths.has(f.file ?? "")).map((f, i) => /** @type {Remark} */ ({
      path: f.file, side: "new", line: f.line, draw: (onItsLine) => h("div.remark", { key: i }, finding(onItsLine ? { ...f, file: undefined } : f)),
    })),
    ...comments(subject, change),
  ];
  const byPath = Map.groupBy(remarks, (remark) => remark.path);
  const outdated = byPath.get(undefined);
  return h("div.stack", {},
    general.length > 0 && card("Findings", findings(general)),
    outdated && card("Comments on an earlier version", outdated.map((remark) => remark.draw(false))),
    change.files.map((file) => fileBox(subject, change, file, byPath.get(file.path) ?? [])));
}
