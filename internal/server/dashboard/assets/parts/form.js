// Forms that act through the API. Each keeps what is typed into it, and shows the outcome of each action.
import { NoAnswer, Problem } from "../api.js";
import { h } from "../dom.js";
import { clearSent, draftOf, restoreDraft, saveDraft } from "../drafts.js";
import { sentence } from "../format.js";
import { refresh } from "../live.js";
import { isSending, setOutcome } from "./outcome.js";

/** @typedef {import("../dom.js").Child} Child */
/** @typedef {import("../drafts.js").Fields} Fields */

/** A second press of a button within this time of a success is a double click, unless the person has typed since. */
const doubleClick = 700;

/** When each button last had a success. @type {WeakMap<object, number>} */
const successes = new WeakMap();

/**
 * A submit button may have two attributes. `data-confirm` is a question that the person must agree to first.
 * `data-unsent` names a field that the button does not send. That field stays a draft.
 * @param {object} about
 * @param {string} about.key tells the form from all others, on any page
 * @param {string} about.subject says in an outcome what the form is about
 * @param {(fields: Fields) => Promise<string>} [about.act] is given the fields and the pressed button, and says what it has done. Without it, the form does nothing.
 * @param {Child[]} body
 */
export function form({ key, subject, act }, ...body) {
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    const [element, button] = [/** @type {HTMLFormElement} */ (event.target), /** @type {HTMLButtonElement} */ (event.submitter)];
    const { confirm: question, unsent = "" } = button.dataset;
    const { [unsent]: _, ...fields } = /** @type {Fields} */ (Object.fromEntries(new FormData(element, button)));
    const isRepeat = performance.now() < (successes.get(button) ?? -Infinity) + doubleClick && !draftOf(key);
    if (!act || isSending(key) || isRepeat || (question && !confirm(question))) return;
    const action = `“${button.textContent}”`;
    setOutcome(key, { state: "sent", subject, text: `${action} waits for the server…` });
    try {
      const text = await act(fields);
      successes.set(button, performance.now());
      clearSent(key, element, fields);
      setOutcome(key, { state: "done", subject, text });
    } catch (error) {
      setOutcome(key, { state: "failed", subject, text: failure(action, /** @type {Error} */ (error)) });
    }
    refresh();
  }
  return h("form.stack", {
    key, onsubmit, "aria-busy": String(isSending(key)),
    created: (element) => restoreDraft(key, element),
    oninput: (/** @type {Event} */ event) => saveDraft(key, /** @type {HTMLFormElement} */ (event.currentTarget)),
  }, body);
}

/** @param {string} action @param {Error} error */
const failure = (action, error) =>
  error instanceof NoAnswer
    ? `The server did not answer, so ${action} may not have been carried out. Look at the page once the server is back, and try again if need be.`
    : `${action} ${error instanceof Problem && error.status < 500 ? "was refused" : "failed"}. ${sentence(error.message)}`;

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h("label.field", {}, h("span", {}, label, hint && h("span.muted", {}, " " + hint)), control);

/** @param {string} name @param {string} label @param {boolean} [checked] */
export const checkbox = (name, label, checked) => h("label.choice", {}, h("input", { type: "checkbox", name, checked }), label);
