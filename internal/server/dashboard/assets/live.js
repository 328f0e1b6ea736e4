// Keeps the page current. An event of the displayed run refreshes the page at once.
// A timer covers changes that have no event: clocks, transcripts, other runs.
import { NoAnswer, path } from "./api.js";
import { reload } from "./data.js";

const refreshEvery = 1000;
/** A server that has not answered for this long counts as away, although the request goes on. */
const awayAfter = 8000;

/** Why the page may be out of date. @type {Error | undefined} */
export let outage;

/** Draws the page from the responses that it has. Call it after changing what a page remembers. */
export let redraw = async () => {};

let refreshing = false;
let wanted = false;
let timer = 0;

/** @param {() => Promise<void>} draw */
export async function keepCurrent(draw) {
  redraw = draw;
  document.addEventListener("visibilitychange", () => (document.hidden ? follow(undefined) : refresh()));
  await redraw();
  timer = setTimeout(refresh, refreshEvery);
}

/** Asks the server again, and draws the page. Calls that come meanwhile cause one more refresh. */
export async function refresh() {
  wanted = true;
  if (refreshing) return;
  refreshing = true;
  clearTimeout(timer);
  let took = 0;
  while (wanted) {
    wanted = false;
    const began = performance.now();
    await reloadAndDraw().catch(reportError);
    took = performance.now() - began;
    if (wanted) await new Promise((resolve) => setTimeout(resolve, Math.min(took, refreshEvery))); // The pause keeps the page usable during a busy run.
  }
  refreshing = false;
  timer = setTimeout(() => document.hidden || refresh(), refreshEvery + Math.min(4 * took, 4 * refreshEvery));
}

async function reloadAndDraw() {
  const silence = setTimeout(() => {
    outage ??= new NoAnswer();
    redraw();
  }, awayAfter);
  try {
    await reload();
    outage = undefined;
  } catch (error) {
    outage = /** @type {Error} */ (error);
  }
  clearTimeout(silence);
  await redraw();
}

/** @type {{id: string, source: EventSource} | undefined} */
let followed;

/**
 * Listens to one run, or to none. A hidden tab holds no stream, since a browser
 * has only six connections to a server.
 * @param {API.Run | undefined} run
 */
export function follow(run) {
  const id = run?.live && !document.hidden && !outage ? run.id : undefined;
  if (followed && (followed.id !== id || followed.source.readyState === EventSource.CLOSED)) {
    followed.source.close();
    followed = undefined;
  }
  if (run && id && !followed) {
    followed = { id, source: new EventSource(path`/api/runs/${id}/events?after=${run.seq}`) };
    followed.source.onmessage = refresh;
  }
}

/** Shows another page. Back then returns to the place at which this page was read. @param {string} url */
export function go(url) {
  history.replaceState({ scrollY }, "");
  history.pushState(null, "", url);
  redraw();
}
