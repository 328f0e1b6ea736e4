// One thing that waits for a person: the evidence, and the buttons to decide.
import { get, path, send } from "../api.js";
import { h } from "../dom.js";
import { count, sentence } from "../format.js";
import { refresh } from "../live.js";
import { pill, taskLink } from "./bits.js";
import { field, form } from "./form.js";
import { block, diff } from "./text.js";

/** What a verb means, where its name does not say. @type {Record<string, Record<string, string>>} */
const meanings = {
  plan: { approve: "Approve the plan", reject: "Plan again" },
  amendment: { approve: "Apply the change", reject: "Reject it" },
  planner: { approve: "Send the answers" },
  returned: { retry: "Check it again as it is", approve: "Let it through" },
  clash: { approve: "Go on as it was", reject: "Give way to the other" },
  question: { approve: "Yes", reject: "No" },
  tool: { approve: "Allow the call", reject: "Refuse" },
  workspace: { approve: "Go on without these gates", reject: "Stop the run", retry: "Run the gates again" },
  "red-base": { approve: "Go on with red gates", reject: "Stop the run", retry: "Run the gates again" },
  retries: { reject: "Send back" },
  approval: { reject: "Send back" },
  feedback: { retry: "Allow more rounds", skip: "Leave the feedback to people" },
  delivery: { retry: "Try again now", skip: "Stop asking" },
  "after-merge": { retry: "Run it again", skip: "Leave it" },
  topic: { approve: "Go on without" },
};

/** The diffs that a person has unfolded, by need. @type {Map<string, string>} */
const diffs = new Map();

/** @param {API.Need} need */
export const needCard = (need) => (need.run ? runNeedCard({ ...need, run: need.run }) : problemCard(need));

/** A problem of the server has no answer, and ends with its cause. @param {API.Need} need */
const problemCard = (need) =>
  h("section.card.need.stack", { key: need.id },
    h("div.row", {}, h("span.pill.warn", {}, "needs you"), h("span.muted", {}, "the server")),
    h("h2.text", {}, sentence(need.text)),
    need.evidence && block("Evidence", need.evidence));

/** @param {API.RunNeed} need */
function runNeedCard(need) {
  const [title, ...questions] = need.kind === "planner" ? need.text.split("\n") : [need.text];
  return h("section.card.need.stack", { key: `${need.run}/${need.task ?? need.id}` },
    h("div.row", {},
      need.kind === "taken" ? pill("taken") : h("span.pill.warn", {}, "needs you"),
      h("a.id", { href: path`/runs/${need.run}` }, need.run),
      need.task && [h("span.muted", {}, "/"), taskLink(need.run, need.task)]),
    h("h2.text", {}, sentence(title)),
    questions.map((text) => h("p.text", {}, text)),
    need.kind === "plan" ? planForm(need) : [
      evidence(need),
      need.next === "submit" && howToSubmit(need),
      need.verbs.length ? answerForm(need) : !need.next && resumeForm(need),
    ]);
}

/** @param {API.RunNeed} need */
const howToSubmit = (need) =>
  h("p.text", {}, need.folder && ["The work is in ", h("code", {}, need.folder), ". "], "Hand it in with ", h("code", {}, `symphony submit ${need.run} ${need.task}`), ".");

/** @param {API.RunNeed} need */
function evidence(need) {
  async function ontoggle() {
    /** @type {API.Text} */
    const { text } = await get(path`/runs/${need.run}/tasks/${need.task ?? ""}/diff`);
    diffs.set(need.id, text);
    refresh();
  }
  const patch = diffs.get(need.id);
  return [
    need.evidence && block(need.kind === "amendment" ? "The change to the plan" : "Evidence", need.evidence),
    need.sides && h("div.sides", {}, need.sides.map((side) => h("div", {}, h("h3", {}, taskLink(need.run, side.task), " has"), diff(side.patch)))),
    need.files && h("details", { key: need.id, ontoggle }, h("summary", {}, `Its change to ${count(need.files.length, "file")}`), patch !== undefined && diff(patch)),
  ];
}

/** @param {API.RunNeed} need */
const buttons = (need) =>
  h("div.row", {}, need.verbs.map((verb, i) =>
    h("button.button", { name: "verb", value: verb, class: i === 0 && "primary" }, meanings[need.kind]?.[verb] ?? sentence(verb))),
  need.kind === "question" && h("button.button", { name: "verb", value: "say" }, "Answer with the note alone"));

/** @param {API.Need} need */
const note = (need) => field("Note", h("textarea", { name: "note", rows: need.kind === "planner" ? 3 : 1 }), need.noteHint ?? "for the agent, optional");

/** @param {API.RunNeed} need @param {Record<string, string>} fields */
const answer = (need, { verb, note }) =>
  verb === "say"
    ? send("POST", path`/runs/${need.run}/mail`, { to: need.task, text: note })
    : send("POST", path`/runs/${need.run}/answer`, { verb, note, need: need.id });

/** @param {API.RunNeed} need */
const answerForm = (need) => form(need.id, (fields) => answer(need, fields), note(need), buttons(need));

/** @param {API.RunNeed} need */
const resumeForm = (need) =>
  form(need.id, () => send("POST", path`/runs/${need.run}/resume`), h("div.row", {}, h("button.button.primary", {}, "Resume")));

/** Approving an edited plan saves it first, so the plan that runs is the one displayed. @param {API.RunNeed} need */
function planForm(need) {
  /** @param {Record<string, string>} fields */
  async function act(fields) {
    /** @type {API.Need} */
    let current = need;
    if (fields.verb !== "reject" && fields.plan !== need.evidence) {
      /** @type {API.Run} */
      const run = await send("PUT", path`/runs/${need.run}/plan`, { text: fields.plan });
      current = run.needs.find((n) => n.kind === "plan") ?? need;
    }
    if (fields.verb !== "save") await answer({ ...need, id: current.id }, fields);
  }
  return form(need.id, act,
    field("Plan", h("textarea.code", { name: "plan", rows: 14, spellcheck: "false" }, need.evidence), "YAML, which you may edit"),
    note(need),
    h("div.row", {}, buttons(need), h("button.button", { name: "verb", value: "save" }, "Save edits")));
}
