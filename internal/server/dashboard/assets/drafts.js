// What the person has typed into each form and not sent. It lasts as long as the browser's tab, through Back, a reload and a new sign-in.

/** @typedef {Record<string, string>} Fields */

const prefix = "draft ";

/** @param {string} key @returns {Fields | undefined} */
export const draftOf = (key) => JSON.parse(sessionStorage.getItem(prefix + key) ?? "null") ?? undefined;

/** The keys that begin with a text, and have a draft. @param {string} start */
export const draftKeys = (start) => Object.keys(sessionStorage).filter((key) => key.startsWith(prefix + start)).map((key) => key.slice(prefix.length));

/** @param {string} key @param {Fields} [fields] with none, the draft is deleted */
export function setDraft(key, fields = {}) {
  if (Object.keys(fields).length > 0) sessionStorage.setItem(prefix + key, JSON.stringify(fields));
  else sessionStorage.removeItem(prefix + key);
}

/** @param {HTMLFormElement} form */
const controls = (form) => /** @type {HTMLInputElement[]} */ ([...form.querySelectorAll("input, textarea, select")]);

/** @param {HTMLInputElement} control */
const takesText = (control) => control.type === "text" || control.type === "textarea";

/**
 * A form has a draft while it holds text that the person has typed and not sent. The draft includes the form's other choices.
 * @param {string} key @param {HTMLFormElement} form @param {Fields} [sent]
 */
export function saveDraft(key, form, sent = {}) {
  const typed = controls(form).filter((c) => takesText(c) && c.value !== c.defaultValue && c.value !== sent[c.name]);
  const kept = typed.length > 0 ? [...typed, ...controls(form).filter((c) => !takesText(c))] : [];
  setDraft(key, Object.fromEntries(kept.map((c) => [c.name, c.type === "checkbox" && !c.checked ? "" : c.value])));
}

/** @param {string} key @param {HTMLFormElement} form */
export function restoreDraft(key, form) {
  const draft = draftOf(key) ?? {};
  for (const control of controls(form).filter((c) => c.name in draft)) {
    if (control.type === "checkbox") control.checked = !!draft[control.name];
    else control.value = draft[control.name];
    if (takesText(control)) control.closest("form details")?.setAttribute("open", "");
  }
}

/**
 * Empties the fields that were sent, unless the person has typed on meanwhile. An editor keeps its text.
 * @param {string} key @param {HTMLFormElement} form @param {Fields} sent
 */
export function clearSent(key, form, sent) {
  saveDraft(key, form, sent);
  for (const control of controls(form)) if (takesText(control) && !control.defaultValue && control.value === sent[control.name]) control.value = "";
}
