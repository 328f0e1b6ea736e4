/** The server's refusal of a request. */
export class Problem extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** No answer came from the server, which may have carried out the request all the same. */
export class NoAnswer extends Error {}

/** The server no longer accepts this browser's sign-in. */
export class SignedOut extends Error {}

/** Makes a path, with each value escaped. @param {TemplateStringsArray} parts @param {(string | number)[]} values */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** An action may have to wait until a run's agents have been verified. */
const timeouts = { read: 30_000, action: 120_000 };

/** @template T @param {string} method @param {string} url @param {object} [body] @returns {Promise<T>} */
export async function send(method, url, body) {
  const signal = AbortSignal.timeout(method === "GET" ? timeouts.read : timeouts.action);
  let response, answer;
  try {
    response = await fetch("/api" + url, { method, signal, body: JSON.stringify(body), headers: { "Content-Type": "application/json" } });
    answer = await response.json(); // A proxy's error page is not JSON.
  } catch {
    throw new NoAnswer("the server did not answer");
  }
  if (response.status === 401) throw new SignedOut("you are signed out");
  if (!response.ok) throw new Problem(answer.error, response.status);
  return answer;
}

/** @template T @param {string} url @returns {Promise<T>} */
export const get = (url) => send("GET", url);
