// What the person typed for a question that has since been replaced. The new question's form offers it.
import { h } from "../dom.js";
import { draftKeys, draftOf, setDraft } from "../drafts.js";
import { redraw } from "../live.js";
import { block } from "./text.js";

/** @param {string} prefix begins the keys of the forms for one topic @param {string} current is the key of the form that shows the drafts */
export const earlierDrafts = (prefix, current) => draftKeys(prefix).filter((key) => key !== current).map(offer);

/** @param {string} key */
function offer(key) {
  const draft = draftOf(key) ?? {};
  function discard() {
    setDraft(key);
    redraw();
  }
  /** @param {Event} event */
  function use(event) {
    const form = /** @type {HTMLFormElement} */ (/** @type {HTMLButtonElement} */ (event.target).form);
    for (const [name, text] of Object.entries(draft)) form[name].value = text;
    form.dispatchEvent(new Event("input"));
    discard();
  }
  return h("div.stack", { key },
    h("h3", {}, "What you typed for an earlier version of this, and did not send"),
    Object.entries(draft).map(([name, text]) => block("Your earlier " + name, text)),
    h("div.row", {},
      h("button.button", { type: "button", onclick: use }, "Use this in place of the text above"),
      h("button.button", { type: "button", onclick: discard }, "Discard it")));
}
