// A file that may be long and still growing. The page holds one stretch of it, and only ever adds to that stretch
// while the person reads it, so their place and their selection stay.
import { get } from "../api.js";
import { hasSelection } from "../attention.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { amount } from "../format.js";
import { redraw } from "../live.js";
import { lastState } from "../terminal.js";
import { remember } from "../visit.js";
import { empty } from "./bits.js";
import { setOutcome } from "./outcome.js";
import { byKind } from "./text.js";

/** A stretch stops growing by itself at this many bytes. */
const mostHeld = 2 << 20;
/** Only the last block is drawn again when text is added, and it ends with the first line past this length. */
const blockLength = 8 << 10;

/**
 * @typedef {{key: number, text: string, tree?: import("../dom.js").Tree}} Block
 * @typedef {object} Stretch
 * @property {number} key changes when the stretch is replaced by another
 * @property {number} from @property {number} next @property {number} size in bytes, as in a passage
 * @property {Block[]} blocks
 * @property {boolean} opensAtEnd
 * @typedef {{key: number, stretch?: Stretch, element?: HTMLElement}} Reader
 */

let keys = 0;

/** @param {string} url @returns {Reader} */
const readerOf = (url) => remember(url, () => ({ key: ++keys }));

/** @param {HTMLElement} element */
const followsEnd = (element) =>
  element.scrollHeight - element.scrollTop - element.clientHeight < 4 && !element.querySelector(".next") && !hasSelection(element);

/** Whether the person has scrolled away from the file's end, or selected some of it. @param {string} url */
export function isBeingRead(url) {
  const { element } = readerOf(url);
  return !!element?.isConnected && !followsEnd(element);
}

/** @param {string} url @param {string} label @param {boolean} isLog a log opens at its end, and follows it */
export async function transcript(url, label, isLog) {
  const reader = readerOf(url);
  await load(`reader ${reader.key}`, () => keepUp(reader, url, isLog));
  const { stretch } = reader;
  if (!stretch?.size) return empty("There is no text yet.");
  const { from, next, size } = stretch;
  /** @param {string} tag @param {string} text @param {() => Promise<void>} read */
  const button = (tag, text, read) =>
    h(tag, { onclick: () => read().then(redraw, (error) => setOutcome(url, { state: "failed", subject: label, text: `“${text}” failed: ${error.message}.` })) }, text);
  return [
    h("div.block.transcript.scroller", {
      key: stretch.key, tabindex: 0, role: "group", "aria-label": label, patching: keepPlace,
      created: (element) => (reader.element = element).scrollTo(0, stretch.opensAtEnd ? element.scrollHeight : 0),
    },
    from > 0 && button("button.button", `Previous part (${amount(from)} bytes earlier)`, () => readBack(stretch, url)),
    stretch.blocks.map((block) => (block.tree ??= blockTree(block, isLog))),
    next < size && button("button.button.next", `Next part (${amount(size - next)} bytes more)`, () => readOn(stretch, url))),
    h("div.row", {},
      from > 0 && button("button.button.quiet", "From the start", () => open(reader, url, 0)),
      next < size && button("button.button.quiet", "To the end", () => open(reader, url, undefined))),
  ];
}

/** @param {Block} block @param {boolean} isLog */
function blockTree({ key, text }, isLog) {
  const lines = text.replace(/\n$/, "").split("\n");
  return h("pre", { key }, isLog ? byKind(lines.map(lastState), (line) => (/^[>$] /.test(line) ? "call" : "")) : lines.join("\n") + "\n");
}

/** @param {HTMLElement} element */
function keepPlace(element) {
  const [follows, first] = [followsEnd(element), /** @type {HTMLElement} */ (element.querySelector("pre"))];
  const top = first.offsetTop;
  return () => {
    if (first.offsetTop !== top) element.scrollTop += first.offsetTop - top;
    else if (follows) element.scrollTop = element.scrollHeight;
  };
}

/** Adds what has been written since the last call. @param {Reader} reader @param {string} url @param {boolean} isLog */
async function keepUp(reader, url, isLog) {
  const { stretch } = reader;
  if (!stretch?.size) return open(reader, url, isLog ? undefined : 0);
  if (stretch.next < stretch.size) return; // The person pages through it.
  /** @type {API.Passage} */
  const passage = await get(`${url}?from=${stretch.next}`);
  if (passage.next === passage.size && passage.next - stretch.from <= mostHeld) append(stretch, passage);
  else if (isBeingRead(url)) stretch.size = passage.size;
  else await open(reader, url, undefined);
}

/** @param {Reader} reader @param {string} url @param {number | undefined} from undefined for the file's end */
async function open(reader, url, from) {
  /** @type {API.Passage | undefined} */
  const passage = await get(`${url}?from=${from ?? ""}`).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
  reader.stretch = passage && { ...passage, key: ++keys, blocks: [{ key: ++keys, text: passage.text }], opensAtEnd: from === undefined };
}

/** @param {Stretch} stretch @param {string} url */
const readOn = async (stretch, url) => append(stretch, await get(`${url}?from=${stretch.next}`));

/** @param {Stretch} stretch @param {API.Passage} passage is ignored if another request has brought it already */
function append(stretch, { from, next, size, text }) {
  if (from !== stretch.next || !text) return;
  Object.assign(stretch, { next, size });
  const last = stretch.blocks[stretch.blocks.length - 1];
  let taken = text.length;
  if (last.text.length >= blockLength) taken = last.text.endsWith("\n") ? 0 : text.indexOf("\n") + 1 || text.length;
  if (taken > 0) Object.assign(last, { text: last.text + text.slice(0, taken), tree: undefined });
  if (taken < text.length) stretch.blocks.push({ key: ++keys, text: text.slice(taken) });
}

/** @param {Stretch} stretch @param {string} url */
async function readBack(stretch, url) {
  /** @type {API.Passage} */
  const { from, next, text } = await get(`${url}?before=${stretch.from}`);
  if (next !== stretch.from) return;
  stretch.from = from;
  stretch.blocks.unshift({ key: ++keys, text });
}
