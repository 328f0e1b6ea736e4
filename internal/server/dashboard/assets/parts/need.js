// One thing that waits for a person, with what they need in order to decide.
import { get, path } from "../api.js";
import { h } from "../dom.js";
import { count, sentence } from "../format.js";
import { redraw } from "../live.js";
import { loadOnce, remember } from "../visit.js";
import { answerForm, resumeForm } from "./answer.js";
import { facts, loading, pill, taskLink } from "./bits.js";
import { planForm } from "./plan.js";
import { changedFiles } from "./review.js";
import { block, patch } from "./text.js";

/** @typedef {import("./needs.js").Entry} Entry */

/** @param {Entry} entry @param {() => void} dismiss */
export function needCard(entry, dismiss) {
  const { need, open, answered } = entry;
  const closed = !open || !!answered;
  const [title, ...questions] = need.kind === "planner" ? need.text.split("\n") : [need.text];
  return h("section.card.stack.question", { key: need.id, id: need.id, class: closed ? "closed" : "need" },
    h("div.state", {},
      h("div.row", {}, statePill(entry), source(need)),
      closed && h("button.button.quiet", { onclick: dismiss }, "Dismiss")),
    h("h2.text", {}, sentence(title)),
    questions.map((text) => h("p.text", {}, text)),
    need.run ? [evidence({ ...need, run: need.run }), actions({ ...need, run: need.run }, entry)] : need.evidence && block("Evidence", need.evidence));
}

/** @param {Entry} entry */
function statePill({ need, open, answered, replaces }) {
  if (answered) return h("span.pill.good", {}, "answered");
  if (!open) return h("span.pill.idle", {}, "no longer open");
  return need.kind === "taken" ? pill("taken") : h("span.pill.warn", {}, replaces ? "has changed" : "needs you");
}

/** A problem of the server belongs to no run. It has no answer, and ends with its cause. @param {API.Need} need */
const source = ({ run, task }) =>
  run ? [h("a.id", { href: path`/runs/${run}` }, run), task && [h("span.muted", {}, "/"), taskLink(run, task)]] : h("span.muted", {}, "the server");

/** @param {API.RunNeed} need */
function evidence(need) {
  const whole = need.kind !== "plan" && need.evidence && block(need.kind === "amendment" ? "The change to the plan" : "Evidence", need.evidence);
  return [
    need.failures && h("div.failures", {}, block("The failing lines", need.failures.join("\n"))),
    (need.goal || need.answer) && facts([["Goal", need.goal], ["The agent said", need.answer]]),
    whole && (need.failures ? h("details", {}, h("summary", {}, "The whole output"), whole) : whole),
    need.sides && h("div.sides", {}, need.sides.map((side) => h("div", {}, h("h3", {}, taskLink(need.run, side.task), " has"), patch(side.patch)))),
    need.task && need.files && change(need, need.task, need.files.length),
  ];
}

/** The task's change is loaded when the person unfolds it. @param {API.RunNeed} need @param {string} task @param {number} size */
function change(need, task, size) {
  const key = "change of " + need.id;
  const state = remember("fold of " + need.id, () => ({ open: false, wanted: false }));
  /** @param {Event} event */
  function ontoggle(event) {
    Object.assign(state, { open: /** @type {HTMLDetailsElement} */ (event.target).open, wanted: true });
    redraw();
  }
  const loaded = state.wanted && loadOnce(key, () => /** @type {Promise<API.Change>} */ (get(path`/runs/${need.run}/tasks/${task}/change`)));
  return h("details", { open: state.open, ontoggle },
    h("summary", {}, `Its change to ${count(size, "file")}`),
    loaded && (loaded.value ? changedFiles({ id: key, run: need.run, task, readsMail: true }, loaded.value) : loading(loaded)));
}

/** @param {API.RunNeed} need @param {Entry} entry */
function actions(need, entry) {
  if (need.kind === "plan") return planForm(need, entry);
  return [
    need.next === "submit" && h("p.text", {},
      need.folder && ["The work is in ", h("code", {}, need.folder), ". "], "Hand it in with ", h("code", {}, `symphony submit ${need.run} ${need.task}`), "."),
    need.verbs.length > 0 ? answerForm(need, entry) : !need.next && resumeForm(need),
  ];
}
