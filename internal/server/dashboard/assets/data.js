// The answers that the displayed page is drawn from. A page waits only for an answer that it has never had,
// so it can be drawn again at once, however slow the link is.
import { get, Problem } from "./api.js";

/** @type {Map<string, {ask: () => Promise<any>, answer: Promise<any>, used: boolean}>} */
const sources = new Map();

/**
 * Returns the latest answer, and has it renewed for as long as the page goes on using it.
 * With `ask`, the address only names the answer.
 * @template T @param {string} url @param {() => Promise<T>} [ask] @returns {Promise<T>}
 */
export function load(url, ask = () => get(url)) {
  const source = sources.get(url) ?? { ask, answer: ask(), used: true };
  sources.set(url, Object.assign(source, { ask, used: true }));
  return source.answer;
}

/** Starts to load an answer that the page will need. Its error is left for `load` to return. @param {string} url */
export const preload = (url) => void load(url).catch(() => {});

/** Renews all answers at the same moment. If the server is away or fails, it throws, and the old answers stay. */
export async function reload() {
  for (const [url, source] of sources) if (!source.used) sources.delete(url);
  const asked = [...sources.values()].map((source) => ({ source, answer: source.ask() }));
  await Promise.all(asked.map(({ source, answer }) => answer.catch((error) => throwIfOutage(error, source.answer))));
  for (const { source, answer } of asked) Object.assign(source, { answer, used: false });
}

/** A refusal is an answer like any other. So is the server's own error, if there is no better answer to keep. @param {Error} error @param {Promise<unknown>} last */
async function throwIfOutage(error, last) {
  const [{ status }] = await Promise.allSettled([last]);
  if (!(error instanceof Problem) || (error.status >= 500 && status === "fulfilled")) throw error;
}
