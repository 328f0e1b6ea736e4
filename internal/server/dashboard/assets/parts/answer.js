// The buttons that answer a question. Each answer names its question, so the server refuses one that comes too late.
import { path, Problem, send } from "../api.js";
import { h } from "../dom.js";
import { sentence } from "../format.js";
import { earlierDrafts } from "./earlier.js";
import { field, form } from "./form.js";
import { showsOutdatedChange } from "./review.js";

/** @typedef {import("./needs.js").Entry} Entry */

/** What a verb means, where its name does not say. @type {Record<string, Record<string, string>>} */
const meanings = {
  plan: { approve: "Approve the plan", reject: "Plan again" },
  amendment: { approve: "Apply the change", reject: "Reject it" },
  planner: { approve: "Send the answers" },
  returned: { retry: "Check it again as it is", approve: "Let it through" },
  clash: { approve: "Go on as it was", reject: "Give way to the other" },
  question: { approve: "Yes", reject: "No", reply: "Answer with the note alone" },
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

/** @param {API.Need} need @param {string} verb */
const label = (need, verb) => meanings[need.kind]?.[verb] ?? sentence(verb);

/** @param {string} task */
export const confirmSkip = (task) => `Skip the task ${task}? Its work does not land, and the tasks that depend on it go on without it.`;

export const confirmStop = "Stop this run? Its work is kept, and it can be resumed.";

/** The answers that give something up are confirmed. @param {API.Need} need @param {string} verb */
function confirmation(need, verb) {
  if (verb === "skip" && need.task) return confirmSkip(need.task);
  return verb === "reject" && ["red-base", "workspace"].includes(need.kind) && confirmStop;
}

/** Names what a question is about: its task, or else its kind. A question that replaces another has the same topic. @param {API.Need} need */
export const topic = (need) => `answer ${need.run} ${need.task ?? ""}/${need.task ? "" : need.kind} `;

/** @param {API.Need} need */
export const formKey = (need) => topic(need) + need.id;

/** @param {API.Need} need @param {Entry} entry */
export const unsentDrafts = (need, entry) => entry.open && !entry.answered && earlierDrafts(topic(need), formKey(need));

/** @param {API.RunNeed} need */
export const about = (need) => ({ key: formKey(need), subject: need.task ? `${need.run} / ${need.task}` : need.run });

/** @param {API.RunNeed} need @param {Entry} entry */
export const verbButtons = (need, entry) =>
  need.verbs.map((verb, i) =>
    h("button.button", {
      name: "verb", value: verb, class: i === 0 && "primary", "aria-disabled": !!entry.answered && "true",
      "data-confirm": confirmation(need, verb), "data-unsent": verb === "reject" && "plan",
    }, label(need, verb)));

/** @param {API.Need} need */
export const noteField = (need) =>
  field("Note", h("textarea", { name: "note", rows: need.kind === "planner" ? 3 : 1 }), need.noteHint ?? "for the agent, optional");

/** @param {API.RunNeed} need @param {Entry} entry @param {{verb?: string, note?: string, plan?: string}} fields */
export async function answer(need, entry, { verb = "", note, plan }) {
  if (verb === "approve" && need.task && showsOutdatedChange(need.task)) {
    throw new Problem("The diff on this page is out of date. Choose “Show the newer change” below, and read that first.", 409);
  }
  /** @type {API.Run} */
  const run = await send("POST", path`/runs/${need.run}/answer`, { verb, note, plan, need: need.id });
  entry.answered = verb;
  const isHeldUp = run.needs.some((other) => !other.task && other.kind !== "stopped");
  return `You have answered “${label(need, verb)}”${plan ? ", with your edits" : ""}.${isHeldUp ? " The run has another question, which may hold that up." : ""}`;
}

/** @param {API.RunNeed} need @param {Entry} entry */
export const answerForm = (need, entry) =>
  form({ ...about(need), act: entry.answered ? undefined : (fields) => answer(need, entry, fields) },
    noteField(need), h("div.row", {}, verbButtons(need, entry)), unsentDrafts(need, entry));

/** @param {string} run */
export async function resume(run) {
  await send("POST", path`/runs/${run}/resume`);
  return "The run has been resumed.";
}

/** @param {API.RunNeed} need */
export const resumeForm = (need) =>
  form({ ...about(need), act: () => resume(need.run) }, h("div.row", {}, h("button.button.primary", {}, "Resume")));
