// A list of the things that wait for a person. A card stands for one question, and never turns into another. When
// its question closes, the card stays in its place for as long as removing it would move or lose something.
import { hasSelection, pointer } from "../attention.js";
import { h } from "../dom.js";
import { draftOf, setDraft } from "../drafts.js";
import { redraw } from "../live.js";
import { remember } from "../visit.js";
import { formKey, topic } from "./answer.js";
import { needCard } from "./need.js";
import { isSending } from "./outcome.js";

/**
 * @typedef {object} Entry
 * @property {API.Need} need
 * @property {boolean} open is false once the server no longer lists the need
 * @property {boolean} [replaces] is true if the same task or run had another question on this page, which was not answered here
 * @property {string} [answered] is the answer that the person gave on this card
 * @property {string} [successor] is the id that the need has since the person saved their edits. Its card takes this card's place.
 * @property {number} position
 * @property {boolean} [removed]
 */

/** @param {API.Need[]} needs @param {number} [most] how many open cards to show */
export function needList(needs, most = Infinity) {
  const entries = remember("needs", () => /** @type {Map<string, Entry>} */ (new Map()));
  update(entries, needs, most);
  const shown = [...entries.values()].filter((entry) => !entry.removed).sort((a, b) => a.position - b.position);
  const hidden = needs.filter(({ id }) => !entries.has(id)).length;
  return shown.length + hidden > 0 && h("div.stack.wide.needs", {},
    shown.map((entry) => needCard(entry, () => dismiss(entry))),
    hidden > 0 && h("p.more", {}, h("a", { href: "/needs" }, `${hidden} more ${hidden === 1 ? "waits" : "wait"} for you`)));
}

/** New cards go to the end of the list. @param {Map<string, Entry>} entries @param {API.Need[]} needs @param {number} most */
function update(entries, needs, most) {
  const ids = new Set(needs.map(({ id }) => id));
  for (const entry of entries.values()) {
    entry.open &&= ids.has(entry.need.id);
    entry.removed ||= !entry.open && canGoUnnoticed(entry.need);
  }
  const unanswered = [...entries.values()].filter((entry) => !entry.open && !entry.answered).map((entry) => topic(entry.need));
  let open = [...entries.values()].filter((entry) => entry.open).length;
  for (const need of needs) {
    const entry = entries.get(need.id);
    if (entry?.open) entry.need = need;
    else if (entry || open < most) {
      entries.set(need.id, { need, open: true, position: entry?.position ?? entries.size, replaces: !entry && unanswered.includes(topic(need)) });
      open++;
    }
  }
  for (const entry of entries.values()) {
    const successor = entries.get(entry.successor ?? "");
    if (!successor) continue;
    Object.assign(successor, { position: entry.position, replaces: false });
    Object.assign(entry, { successor: undefined, removed: true });
  }
}

/** @param {API.Need} need */
function canGoUnnoticed(need) {
  const element = document.getElementById(need.id);
  if (!element) return true;
  if (draftOf(formKey(need)) || isSending(formKey(need))) return false;
  if (element.querySelector(".remark form")) return false; // The person is writing a comment on its change.
  const [{ top, bottom }, at] = [element.getBoundingClientRect(), pointer()];
  const wouldMoveUnderPointer = at && at.y >= top && bottom > 0;
  return !wouldMoveUnderPointer && !hasSelection(element) && !element.matches(":has(:focus-visible)");
}

/** Edits to a plan are kept, and offered with the next plan. @param {Entry} entry */
function dismiss(entry) {
  const { plan } = draftOf(formKey(entry.need)) ?? {};
  setDraft(formKey(entry.need), plan ? { plan } : {});
  entry.removed = true;
  redraw();
}
