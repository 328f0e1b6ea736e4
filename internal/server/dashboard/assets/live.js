// Keeps the page current. An event of the displayed run redraws the page at once.
// A timer covers changes that have no event: clocks, transcripts, other runs.
import { path } from "./api.js";

const refreshEvery = 1000;

let draw = async () => {};
let drawing = false;
let wanted = false;
let timer = 0;

/** @param {() => Promise<void>} drawPage */
export function keepCurrent(drawPage) {
  draw = drawPage;
  document.addEventListener("visibilitychange", () => (document.hidden ? follow(undefined) : refresh()));
  refresh();
}

/** Draws the page again. Requests that come during a drawing cause one more drawing. */
export async function refresh() {
  wanted = true;
  if (drawing) return;
  drawing = true;
  clearTimeout(timer);
  let took = 0;
  while (wanted) {
    wanted = false;
    const began = performance.now();
    await draw();
    took = performance.now() - began;
    if (wanted) await new Promise((resolve) => setTimeout(resolve, Math.min(took, refreshEvery))); // The pause keeps the page usable during a busy run.
  }
  drawing = false;
  timer = setTimeout(() => document.hidden || refresh(), refreshEvery + Math.min(4 * took, 4 * refreshEvery));
}

/** @type {{id: string, source: EventSource} | undefined} */
let followed;

/**
 * Listens to one run, or to none. A hidden tab holds no stream, since a browser
 * has only six connections to a server.
 * @param {API.Run | undefined} run
 */
export function follow(run) {
  const id = run?.live && !document.hidden ? run.id : undefined;
  if (followed && (followed.id !== id || followed.source.readyState === EventSource.CLOSED)) {
    followed.source.close();
    followed = undefined;
  }
  if (run && id && !followed) {
    followed = { id, source: new EventSource(path`/api/runs/${id}/events?after=${run.seq}`) };
    followed.source.onmessage = refresh;
  }
}

/** Shows another page. @param {string} url */
export function go(url) {
  history.pushState(null, "", url);
  refresh();
}
