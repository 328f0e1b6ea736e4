// What a page remembers between redraws, and when the person comes back to it with Back.
import { redraw } from "./live.js";

const mostPlaces = 6;

/** By place, with the latest last. @type {Map<string, Map<string, any>>} */
const memories = new Map();
/** @type {Map<string, any>} */
let memory = new Map();

/** Chooses the place whose page is being drawn. @param {string} place */
export function visit(place) {
  memory = memories.get(place) ?? new Map();
  forget(place);
  memories.set(place, memory);
  for (const old of [...memories.keys()].slice(0, -mostPlaces)) forget(old);
}

/** Makes the next visit to a place start afresh. @param {string} place */
export const forget = (place) => memories.delete(place);

/** @param {string} key */
export const recall = (key) => memory.get(key);

/** @template T @param {string} key @param {() => T} first makes the value at the first call @returns {T} */
export function remember(key, first) {
  if (!memory.has(key)) memory.set(key, first());
  return memory.get(key);
}

/** Returns true from the first time that the condition holds. @param {string} key @param {boolean} condition */
export const everTrue = (key, condition) => (remember(key, () => ({ held: false })).held ||= condition);

/**
 * Asks for something that does not change, without holding up the page, which is drawn again when the response arrives.
 * @template T @param {string} key @param {() => Promise<T>} ask
 * @returns {{value?: T, error?: Error, retry: () => void}}
 */
export const loadOnce = (key, ask) =>
  remember(key, () => {
    const result = { retry: () => void (memory.delete(key), redraw()) };
    ask().then((value) => Object.assign(result, { value }), (error) => Object.assign(result, { error })).then(() => redraw());
    return result;
  });
