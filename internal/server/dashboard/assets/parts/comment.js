// A person's comments on lines of a change. Each goes to a task's agent, or becomes an amendment of the run.
import { path, send } from "../api.js";
import { h } from "../dom.js";
import { draftKeys, setDraft } from "../drafts.js";
import { redraw } from "../live.js";
import { withSymbols } from "../terminal.js";
import { remember } from "../visit.js";
import { field, form } from "./form.js";

/** @typedef {import("./review.js").Subject} Subject */
/**
 * A comment names the commits that the person saw, so it stays on its line when the change moves on.
 * @typedef {{before?: string, after?: string, path: string, version: string, side: "old" | "new", line: number}} Place
 * @typedef {{place: Place, offersAgent?: boolean, sent?: {text: string, outcome: string}, isNew?: boolean}} Comment
 */

/** @param {Subject} subject */
const keyPrefix = ({ run, task }) => `comment ${run} ${task ?? ""} `;

/** By the key of their form, which holds their place. A draft brings its comment back. @param {Subject} subject @returns {Map<string, Comment>} */
const commentsOf = (subject) =>
  remember("comments " + subject.id, () => new Map(draftKeys(keyPrefix(subject)).map((key) => [key, { place: JSON.parse(key.slice(keyPrefix(subject).length)) }])));

/** @param {Subject} subject @param {API.Change} change @param {API.ChangedFile} file @param {Place["side"]} side @param {number} line */
export function startComment(subject, { before, after }, { path, version }, side, line) {
  const all = commentsOf(subject);
  const begun = [...all.values()].some(({ place, sent }) => !sent && place.path === path && place.version === version && place.side === side && place.line === line);
  const place = { before, after, path, version, side, line };
  if (!begun) all.set(keyPrefix(subject) + JSON.stringify({ ...place, begun: Date.now() }), { place, isNew: true });
  redraw();
}

/** A comment on a file that has changed since has no path. @param {Subject} subject @param {API.Change} change @returns {import("./review.js").Remark[]} */
export const comments = (subject, change) =>
  [...commentsOf(subject)].map(([key, comment]) => {
    const { path, version, side, line } = comment.place;
    const isCurrent = change.files.some((file) => file.path === path && file.version === version);
    return {
      path: isCurrent ? path : undefined, side, line,
      draw: () => h("div.remark", { key }, comment.sent ? sentComment(comment.sent) : commentForm(subject, key, comment)),
    };
  });

/** It takes the focus that its form has lost. @param {NonNullable<Comment["sent"]>} sent */
const sentComment = ({ text, outcome }) => [
  h("p.muted", { tabindex: -1, created: (element) => document.activeElement === document.body && element.focus({ preventScroll: true }) }, outcome),
  h("p.text", {}, text),
];

/** @param {Subject} subject @param {string} key @param {Comment} comment */
function commentForm(subject, key, comment) {
  const { before, after, path: file, side, line } = comment.place;
  comment.offersAgent ??= !!subject.readsMail; // If the task lands meanwhile, its button stays, and the server refuses it.
  /** @param {import("../drafts.js").Fields} fields */
  async function act({ to, text }) {
    /** @type {{amendment?: number}} */
    const { amendment } = await send("POST", path`/runs/${subject.run}/comment`, { task: to || undefined, before, after, path: file, side, line, text });
    comment.sent = { text, outcome: amendment ? `Your comment has become amendment ${amendment}.` : `Your comment has gone to the agent of ${to}.` };
    return comment.sent.outcome;
  }
  function discard() {
    commentsOf(subject).delete(key);
    setDraft(key);
    redraw();
  }
  /** @param {HTMLElement} element */
  function created(element) {
    if (comment.isNew) element.focus();
    comment.isNew = false;
  }
  return form({ key, subject: `${withSymbols(file)}:${line}`, act },
    field("Comment", h("textarea", { name: "text", rows: 2, required: true, created }), `on ${side === "old" ? "the removed " : ""}line ${line} of ${withSymbols(file)}`),
    h("div.row", {},
      comment.offersAgent && h("button.button.primary", { name: "to", value: subject.task }, "Send to the agent"),
      h("button.button", { name: "to", value: "", class: !comment.offersAgent && "primary" }, "Amend the run"),
      h("button.button.quiet", { type: "button", onclick: discard }, "Discard")));
}
