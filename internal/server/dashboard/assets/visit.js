// What a page remembers between redraws, until the person goes to another page.
import { redraw } from "./live.js";

/** @type {Map<string, any>} */
const memory = new Map();
let visited = "";

/** Forgets everything if the place is another than before. @param {string} place */
export function visit(place) {
  if (place !== visited) memory.clear();
  visited = place;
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
