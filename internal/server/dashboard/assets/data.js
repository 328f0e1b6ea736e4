// The server's responses that the displayed page is drawn from. A page waits only for a response that it has never had,
// so it can be drawn again at once, however slow the link is.
import { get, Problem } from "./api.js";

/** @type {Map<string, {ask: () => Promise<any>, response: Promise<any>, used: boolean}>} */
const sources = new Map();

/**
 * Returns the latest response, and has it renewed for as long as the page goes on using it.
 * If `ask` is given, it makes the request, and `url` is only a key.
 * @template T @param {string} url @param {() => Promise<T>} [ask] @returns {Promise<T>}
 */
export function load(url, ask = () => get(url)) {
  const source = sources.get(url) ?? { ask, response: ask(), used: true };
  sources.set(url, Object.assign(source, { ask, used: true }));
  return source.response;
}

/** Starts to load a response that the page will need. Its error is left for `load` to return. @param {string} url */
export const preload = (url) => void load(url).catch(() => {});

/** Renews all responses at the same moment. If the server is away or fails, it throws, and the old responses stay. */
export async function reload() {
  for (const [url, source] of sources) if (!source.used) sources.delete(url);
  const asked = [...sources.values()].map((source) => ({ source, response: source.ask() }));
  await Promise.all(asked.map(({ source, response }) => response.catch((error) => throwIfOutage(error, source.response))));
  for (const { source, response } of asked) Object.assign(source, { response, used: false });
}

/** A refusal is a response like any other. So is the server's own error, if there is no better response to keep. @param {Error} error @param {Promise<unknown>} last */
async function throwIfOutage(error, last) {
  const [{ status }] = await Promise.allSettled([last]);
  if (!(error instanceof Problem) || (error.status >= 500 && status === "fulfilled")) throw error;
}
