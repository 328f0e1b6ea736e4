import { get, path } from "../api.js";
import { h } from "../dom.js";
import { cost, date, duration, firstLine } from "../format.js";
import { empty, progress, runPill } from "../parts/bits.js";

/** @returns {Promise<import("../app.js").Page>} */
export async function runsPage() {
  /** @type {API.Summary[]} */
  const runs = await get("/runs");
  const urgency = (/** @type {API.Summary} */ run) => (run.needCount ? 2 : +run.live);
  return {
    title: "Runs",
    body: [
      h("h1", { tabindex: -1 }, "Runs"),
      runs.length === 0
        ? h("div.card", {}, empty("No runs yet. Start one here, or with `symphony run` in this repository."))
        : h("ul.card.runs", {}, runs.toSorted((a, b) => urgency(b) - urgency(a)).map(row)),
    ],
  };
}

/** @param {API.Summary} run */
function row(run) {
  const { total, bar } = progress(run.taskStates);
  return h("li", { key: run.id },
    h("div", {},
      h("a.title", { href: path`/runs/${run.id}` }, firstLine(run.goal)),
      h("div.muted", {}, h("span.id", {}, run.id), ` · ${date(run.began)}`)),
    h("div.row", {}, runPill(run), run.needCount > 0 && h("span.count", {}, `${run.needCount} for you`)),
    h("div", {}, bar, h("div.muted", {}, total ? `${run.taskStates.done ?? 0} of ${total} done` : "no plan yet")),
    h("div.number", {}, duration(run.seconds), h("div.muted", {}, cost(run))));
}
