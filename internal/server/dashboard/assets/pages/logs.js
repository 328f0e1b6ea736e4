// What belongs to the run and to no task.
import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { card, empty } from "../parts/bits.js";
import { jobFile } from "../parts/jobs.js";
import { block } from "../parts/text.js";

/** @type {import("./run.js").Tab} */
export async function logs(run, query) {
  /** @type {[API.Job[], API.Text]} */
  const [jobs, plan] = await Promise.all([load(path`/runs/${run.id}/jobs`), load(path`/runs/${run.id}/plan`)]);
  return [
    card("Goal", h("p.text", {}, run.goal)),
    card("Planner, gates on the base and final review", await jobFile(run.id, jobs, "transcript", query)),
    card("Plan", run.tasks.length ? block("Plan", plan.text) : empty("There is no plan yet.")),
  ];
}
