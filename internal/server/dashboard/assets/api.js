/** An answer other than success. Any other error means that the server cannot be reached. */
export class Problem extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** Makes a path, with each value escaped. @param {TemplateStringsArray} parts @param {(string | number)[]} values */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** @template T @param {string} method @param {string} url @param {object} [body] @returns {Promise<T>} */
export async function send(method, url, body) {
  const response = await fetch("/api" + url, { method, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
  if (response.status === 401) location.reload(); // which shows the sign-in page
  const answer = await response.json();
  if (!response.ok) throw new Problem(answer.error, response.status);
  return answer;
}

/** @template T @param {string} url @returns {Promise<T>} */
export const get = (url) => send("GET", url);

/** Like `get`, but a 404 gives undefined. @template T @param {string} url @returns {Promise<T | undefined>} */
export const getIfAny = (url) => get(url).catch((error) => (error.status === 404 ? undefined : Promise.reject(error)));
