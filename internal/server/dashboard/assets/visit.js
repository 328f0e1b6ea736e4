// What a page remembers between redraws, until the person goes to another page.
import { redraw } from "./live.js";

/** By place: that of the displayed page, and those of pages that are still loading. @type {Map<string, Map<string, any>>} */
const memories = new Map();
/** @type {Map<string, any>} */
let memory = new Map();

/** Chooses the place whose page is being drawn. @param {string} place */
export function visit(place) {
  memory = memories.get(place) ?? new Map();
  memories.set(place, memory);
}

export function forgetOtherPlaces() {
  for (const [place, other] of memories) if (other !== memory) memories.delete(place);
}

/** @template T @param {string} key @param {() => T} first makes the value at the first call @returns {T} */
export function remember(key, first) {
  if (!memory.has(key)) memory.set(key, first());
  return memory.get(key);
}

/** Returns true from the first time that the condition holds. @param {string} key @param {boolean} condition */
export const everTrue = (key, condition) => (remember(key, () => ({ held: false })).held ||= condition);

/**
 * Asks for something that does not change, without holding up the page, which is drawn again when the answer is there.
 * @template T @param {string} key @param {() => Promise<T>} ask
 * @returns {{value?: T, error?: Error, retry: () => void}}
 */
export const loadOnce = (key, ask) =>
  remember(key, () => {
    const result = { retry: () => void (memory.delete(key), redraw()) };
    ask().then((value) => Object.assign(result, { value }), (error) => Object.assign(result, { error })).then(() => redraw());
    return result;
  });
