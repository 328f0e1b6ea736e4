// The outcomes of actions. They lie over the page, so they move nothing, and outlast the form that they came from.
import { NoAnswer, SignedOut } from "../api.js";
import { h } from "../dom.js";
import { redraw } from "../live.js";

/** @typedef {{state: "sent" | "done" | "failed", subject: string, text: string}} Outcome */

/** How long a success is shown. A failure stays until the person dismisses it, or uses its form again. */
const successLasts = 6000;

/** By the key of their form. @type {Map<string, Outcome>} */
const outcomes = new Map();

/** @param {string} key @param {Outcome} [outcome] with none, the form's outcome is removed */
export function setOutcome(key, outcome) {
  if (outcome) outcomes.set(key, outcome);
  else outcomes.delete(key);
  if (outcome?.state === "done") setTimeout(() => outcomes.get(key) === outcome && setOutcome(key), successLasts);
  redraw();
}

/** Whether a form's action still waits for the server. @param {string} key */
export const isSending = (key) => outcomes.get(key)?.state === "sent";

/** @param {Error | undefined} outage */
export function tray(outage) {
  const failed = (/** @type {[string, Outcome]} */ [, { state }]) => state === "failed";
  return h("aside.tray", { "aria-label": "Outcomes" },
    h("div", { role: "status" }, outage && h("p.outcome.warn", {}, explain(outage))),
    h("div", { "aria-live": "polite" }, [...outcomes].filter((entry) => !failed(entry)).map(([key, { state, subject, text }]) =>
      h("p.outcome", { key, class: state === "done" ? "good" : "idle sent" }, h("b", {}, subject), h("span.text", {}, text)))),
    h("div", {}, [...outcomes].filter(failed).reverse().map(([key, { subject, text }]) =>
      h("div.outcome.bad", { key, role: "alert" },
        h("b", {}, subject), h("span.text", {}, text), h("button.button", { onclick: () => setOutcome(key) }, "Dismiss")))));
}

/** @param {Error} outage */
function explain(outage) {
  if (outage instanceof NoAnswer) return "The server is away, so this may be out of date. Trying again…";
  if (!(outage instanceof SignedOut)) return `This may be out of date: ${outage.message}. Trying again…`;
  return [
    h("span", {}, "You are signed out, since the server's token has changed. Open the link that it printed, or sign in here. What you have typed is kept."),
    h("button.button", { onclick: () => location.reload() }, "Sign in"),
  ];
}
