import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { cost, date, duration, firstLine, sentence } from "../format.js";
import { empty, progress, runPill } from "../parts/bits.js";
import { whyPaused } from "../parts/pause.js";

const runsPerPage = 50;

/**
 * The first page begins with every run that is live, waits for a person or cannot be read, however old it is.
 * @param {URLSearchParams} query @returns {Promise<import("../app.js").Page>}
 */
export async function runsPage(query) {
  const before = query.get("before");
  /** @type {API.Summary[][]} */
  const [active, fetched] = await Promise.all([
    before ? [] : load("/runs?active=true"),
    load(`/runs?limit=${runsPerPage + 1}` + (before ? path`&before=${before}` : "")), // The extra run shows that there is a next page.
  ]);
  const page = fetched.slice(0, runsPerPage);
  const urgency = (/** @type {API.Summary} */ run) => (run.needCount ? 2 : +run.live);
  const runs = [...active.toSorted((a, b) => urgency(b) - urgency(a)), ...page.filter((run) => !active.some(({ id }) => id === run.id))];
  const hasOlder = fetched.length > runsPerPage;
  return {
    title: "Runs",
    body: [
      h("h1", { tabindex: -1 }, "Runs"),
      runs.length === 0
        ? h("div.card", {}, empty(before ? "There are no older runs." : "No runs yet. Start one here, or with `symphony run` in this repository."))
        : h("ul.card.runs", { key: before ?? "", steady: true }, runs.map((run) => (run.error ? unreadableRow(run) : row(run)))),
      (before || hasOlder) && h("nav.row", { "aria-label": "Pages" },
        before && h("a.button", { href: "/" }, "Newest runs"),
        hasOlder && h("a.button", { href: path`/?before=${page[page.length - 1].id}` }, "Older runs")),
    ],
  };
}

/** @param {API.Summary} run */
const unreadableRow = (run) =>
  h("li", { key: run.id },
    h("div", {}, h("span.id", {}, run.id), h("div.muted", {}, run.error)),
    h("div.row", {}, runPill(run)));

/** @param {API.Summary} run */
function row(run) {
  const { total, bar } = progress(run.taskStates);
  return h("li", { key: run.id },
    h("div", {},
      h("a.title", { href: path`/runs/${run.id}` }, firstLine(run.goal)),
      h("div.muted", {}, h("span.id", {}, run.id), ` · ${date(run.began)}`),
      run.pauses?.map((pause) => h("div.text", {}, whyPaused(pause))),
      run.wait && h("div.muted.text", {}, sentence(run.wait.text))),
    h("div.row", {}, runPill(run), run.needCount > 0 && h("span.count", {}, `${run.needCount} for you`)),
    h("div", {}, bar, h("div.muted", {}, total ? `${run.taskStates.done ?? 0} of ${total} done` : "no plan yet")),
    h("div.number", {}, duration(run.seconds), h("div.muted", {}, cost(run))));
}
