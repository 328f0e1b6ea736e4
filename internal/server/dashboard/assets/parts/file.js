// One file of a change. Its diff is loaded in parts, once the file is unfolded and near the window.
import { get } from "../api.js";
import { h } from "../dom.js";
import { count } from "../format.js";
import { redraw } from "../live.js";
import { withSymbols } from "../terminal.js";
import { loadOnce, remember } from "../visit.js";
import { empty, loading, taskLinks } from "./bits.js";
import { startComment } from "./comment.js";

/** @typedef {import("./review.js").Subject} Subject @typedef {import("./review.js").Remark} Remark */
/**
 * @typedef {object} FileState
 * @property {boolean} open
 * @property {boolean} [near] is true once the file has been near the window
 * @property {boolean} [wanted] is true once it has been both open and near
 * @property {boolean} [whole] shows the unchanged lines too
 * @property {number} parts is how many parts of the diff to show
 * @property {Element} [element]
 */

/** A file with more changed lines starts folded. */
const mostUnfolded = 500;

/** @param {Subject} subject @param {API.ChangedFile} file @param {boolean} hasRemarks @returns {FileState} */
const stateOf = (subject, file, hasRemarks) =>
  remember(`file ${subject.id} ${file.path}`, () => ({
    open: hasRemarks || (!file.generated && file.status !== "deleted" && file.added + file.removed <= mostUnfolded), parts: 1,
  }));

/** @type {WeakMap<Element, FileState>} */
const states = new WeakMap();

const approach = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    approach.unobserve(target);
    update(/** @type {FileState} */ (states.get(target)), { near: true });
  }
}, { rootMargin: "100%" });

/** @param {FileState} state @param {Partial<FileState>} changes */
function update(state, changes) {
  Object.assign(state, changes);
  redraw();
}

/** Unfolds a file, and goes to it. @param {Subject} subject @param {API.ChangedFile} file */
export function showFile(subject, file) {
  const { element } = stateOf(subject, file, false);
  element?.setAttribute("open", "");
  element?.scrollIntoView();
  element?.querySelector("summary")?.focus({ preventScroll: true });
}

/** @param {{added: number, removed: number, binary?: boolean}} file */
export const counts = ({ added, removed, binary }) =>
  h("span.counts", {}, binary ? h("span.muted", {}, "binary") : [h("span.toned.good", {}, `+${added}`), " ", h("span.toned.bad", {}, `−${removed}`)]);

/** @param {Subject} subject @param {API.Change} change @param {API.ChangedFile} file @param {Remark[]} remarks */
export function fileBox(subject, change, file, remarks) {
  const state = stateOf(subject, file, remarks.length > 0);
  /** @param {HTMLDetailsElement} element */
  function created(element) {
    states.set((state.element = element), state);
    approach.observe(element);
  }
  /** @param {Event} event */
  function ontoggle(event) {
    const { open } = /** @type {HTMLDetailsElement} */ (event.target);
    if (open !== state.open) update(state, { open, near: true });
  }
  const notes = [file.status === "renamed" ? `renamed from ${withSymbols(file.oldPath ?? "")}` : file.status !== "modified" && file.status, file.mode, file.generated && "generated"];
  state.wanted ||= state.open && (state.near || file === change.files[0]); // The first file loads while the page is drawn.
  return h("details.file", { key: file.path, open: state.open, created, ontoggle, style: { "--estimate": `${state.open ? estimatedHeight(file) : 36}px` } },
    h("summary.name", {}, h("b", {}, withSymbols(file.path)), h("span.muted", {}, notes.filter(Boolean).join(" · ")), counts(file)),
    state.wanted ? contents(subject, change, file, state, remarks) : h("div.placeholder"));
}

/** A file takes up about this many pixels before its diff has loaded. @param {API.ChangedFile} file */
const estimatedHeight = (file) => 20 * Math.min(file.added + file.removed + 4, mostUnfolded);

/** @param {Subject} subject @param {API.Change} change @param {API.ChangedFile} file @param {FileState} state @param {Remark[]} remarks */
function contents(subject, change, file, state, remarks) {
  const { lines, more, pending } = loadLines(subject, change, file, state);
  const shown = new Set(lines.flatMap(placesOf));
  const placeOf = (/** @type {Remark} */ remark) => `${remark.side} ${remark.line}`;
  const byPlace = Map.groupBy(remarks, (remark) => (shown.has(placeOf(remark)) ? placeOf(remark) : "elsewhere"));
  const firstNumbered = lines.find((line) => line.old ?? line.new);
  /** @param {Event} event */
  function onclick(event) {
    const { side, line } = /** @type {HTMLElement} */ (event.target).dataset;
    if (side === "old" || side === "new") startComment(subject, change, file, side, Number(line));
  }
  return [
    options(subject, file, state),
    byPlace.get("elsewhere")?.map((remark) => remark.draw(false)),
    h("div.diff", { onclick, onkeydown: moveBetweenLines }, lines.flatMap((line) => [
      row(line, line === firstNumbered),
      ...placesOf(line).flatMap((place) => byPlace.get(place) ?? []).map((remark) => /** @type {import("../dom.js").Tree} */ (remark.draw(true))),
    ])),
    lines.length === 0 && (pending ? h("div.placeholder", {}, loading(pending)) : empty("No line has changed.")),
    lines.length > 0 && (more || pending) && h("div.show-more", {},
      pending?.error ? loading(pending) : h("button.button", { onclick: () => pending || update(state, { parts: state.parts + 1 }) },
        pending ? "Loading…" : `Show more than these ${count(lines.length, "line")}`)),
  ];
}

/** @param {Subject} subject @param {API.ChangedFile} file @param {FileState} state */
function options({ run, task }, file, state) {
  const [show, hide] = file.binary ? ["Show it as text", "Hide the text"] : ["Show the whole file", "Show only the changes"];
  return h("div.row.options", {},
    (file.binary || ["modified", "renamed"].includes(file.status)) &&
      h("button.button.quiet", { onclick: () => update(state, { whole: !state.whole }) }, state.whole ? hide : show),
    !task && file.tasks && [h("span.muted", {}, "Changed by"), taskLinks(run, file.tasks)]);
}

/** @param {Subject} subject @param {API.Change} change @param {API.ChangedFile} file @param {FileState} state */
function loadLines({ run }, { before = "", after = "" }, { path, version }, { whole = false, parts }) {
  /** @type {API.DiffLine[]} */
  let lines = [];
  /** @type {number | undefined} */
  let from = 0;
  for (let n = 0; n < parts && from !== undefined; n++) {
    const query = new URLSearchParams({ before, after, path, whole: String(whole), from: String(from) });
    /** @type {ReturnType<typeof loadOnce<API.FileDiff>>} */
    const part = loadOnce(`diff ${version} ${whole} ${from} ${path}`, () => get(`/runs/${encodeURIComponent(run)}/file-diff?${query}`));
    if (!part.value) return { lines, pending: part };
    [lines, from] = [lines.concat(part.value.lines), part.value.next];
  }
  return { lines, more: from !== undefined };
}

/** @param {API.DiffLine} line */
const placesOf = (line) => [line.old && `old ${line.old}`, line.new && `new ${line.new}`].filter((place) => typeof place === "string");

/** @type {Partial<Record<API.DiffLine["kind"], string>>} */
const signs = { added: "+", removed: "-" };

/** @type {WeakMap<API.DiffLine, import("../dom.js").Tree>} */
const rows = new WeakMap();
/** Counts the rows that have no number, to give each a key. */
let marks = 0;

/** Tab reaches only a file's first line, and the arrow keys reach the others. @param {API.DiffLine} line @param {boolean} isFirst */
function row(line, isFirst) {
  const [side, number] = line.new ? ["new", line.new] : ["old", line.old];
  const tree = rows.get(line) ?? h("div.line", { key: number ? `${side} ${number}` : `mark ${++marks}`, class: line.kind },
    number ? h("button.numbers", {
      "data-side": side, "data-line": number, "data-old": line.old, "data-new": line.new, tabindex: isFirst ? 0 : -1,
      title: `Comment on ${side === "old" ? "the removed " : ""}line ${number}`,
    }) : h("span.numbers"),
    h("span.sign", {}, signs[line.kind]),
    h("span.source", {}, line.tokens.map((token) => (token.class ? h("span", { class: "is-" + token.class }, withSymbols(token.text)) : withSymbols(token.text)))));
  rows.set(line, tree);
  return tree;
}

/** @param {KeyboardEvent} event */
function moveBetweenLines(event) {
  const buttons = [.../** @type {Element} */ (event.currentTarget).querySelectorAll("button.numbers")];
  const [at, step] = [buttons.indexOf(/** @type {Element} */ (event.target)), { ArrowDown: 1, ArrowUp: -1 }[event.key]];
  if (at < 0 || !step) return;
  event.preventDefault();
  /** @type {HTMLElement | undefined} */ (buttons[at + step])?.focus();
}
