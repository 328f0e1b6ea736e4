// The form in which a person edits and approves a plan.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { setDraft } from "../drafts.js";
import { about, answer, formKey, noteField, unsentDrafts, verbButtons } from "./answer.js";
import { field, form } from "./form.js";

/** An approval carries the edits with it, so the plan that runs is the one displayed. @param {API.RunNeed} need @param {import("./needs.js").Entry} entry */
export function planForm(need, entry) {
  /** @param {import("../drafts.js").Fields} fields */
  async function act({ verb, note, plan }) {
    if (verb !== "save") return answer(need, entry, { verb, note, plan: plan === need.evidence ? undefined : plan });
    /** @type {API.Run} */
    const run = await send("PUT", path`/runs/${need.run}/plan`, { text: plan, need: need.id });
    const saved = run.needs.find((other) => other.kind === "plan");
    if (saved && saved.id !== need.id) { // The saved plan has a card of its own.
      setDraft(formKey(saved), note ? { note } : {});
      Object.assign(entry, { answered: verb, successor: saved.id });
    }
    return "The plan has been saved, and still waits for approval.";
  }
  return form({ ...about(need), act: entry.answered ? undefined : act },
    field("Plan", h("textarea.code", { name: "plan", rows: 14, spellcheck: "false", required: true }, need.evidence), "YAML, which you may edit"),
    noteField(need),
    h("div.row", {}, verbButtons(need, entry), h("button.button", { name: "verb", value: "save", "aria-disabled": !!entry.answered && "true" }, "Save edits")),
    unsentDrafts(need, entry));
}
