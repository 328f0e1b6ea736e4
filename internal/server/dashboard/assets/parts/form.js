// Forms that act through the API, and show what went wrong beside their buttons.
import { Problem } from "../api.js";
import { h } from "../dom.js";
import { refresh } from "../live.js";

/** @typedef {import("../dom.js").Child} Child */

/** The errors, and the forms that are being sent, by the form's key. @type {Map<string, string>} */
const errors = new Map();
const sending = new Set();

/**
 * @param {string} key
 * @param {(fields: Record<string, string>) => Promise<unknown>} act is given the fields, and the button that was pressed
 * @param {Child[]} body
 */
export function form(key, act, ...body) {
  /** @param {SubmitEvent} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (sending.has(key)) return;
    const element = /** @type {HTMLFormElement} */ (event.target);
    const fields = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element, event.submitter)));
    sending.add(key);
    errors.delete(key);
    refresh();
    try {
      await act(fields);
      element.reset();
    } catch (error) {
      errors.set(key, error instanceof Problem ? error.message : "The server did not answer. Try again.");
    }
    sending.delete(key);
    refresh();
  }
  return h("form.stack", { key, onsubmit, "aria-busy": String(sending.has(key)) },
    body, errors.has(key) && h("p.error", { role: "alert" }, errors.get(key)));
}

/** @param {string} label @param {Child} control @param {string} [hint] */
export const field = (label, control, hint) => h("label.field", {}, h("span", {}, label, hint && h("span.muted", {}, " " + hint)), control);
