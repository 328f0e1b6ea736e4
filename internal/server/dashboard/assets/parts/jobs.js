// A choice among jobs, and the transcript or the brief of the chosen one.
import { path } from "../api.js";
import { h } from "../dom.js";
import { duration, timeOfDay } from "../format.js";
import { remember } from "../visit.js";
import { empty, pill, tabs, tone } from "./bits.js";
import { isBeingRead, transcript } from "./transcript.js";

/**
 * By default the latest job is shown. A newer job does not replace one that the person is reading.
 * @param {string} run @param {API.Job[]} jobs @param {"transcript" | "brief"} file @param {URLSearchParams} query
 */
export async function jobFile(run, jobs, file, query) {
  const shown = remember("job", () => ({ url: "" }));
  const urlOf = (/** @type {API.Job} */ job) => path`/runs/${run}/jobs/${job.id}/${file}`;
  const job = jobs.find((j) => String(j.id) === query.get("job")) ??
    jobs.find((j) => urlOf(j) === shown.url && isBeingRead(shown.url)) ??
    jobs.findLast((j) => j.title.startsWith("attempt")) ?? jobs.at(-1);
  if (!job) return empty("Nothing has run yet.");
  shown.url = urlOf(job);
  return h("div.stack", {},
    tabs("Jobs", jobs.map((j) => [location.pathname + path`?job=${j.id}`, title(j), j === job])),
    h("div.row", {},
      h("span.muted", {}, `Began at ${timeOfDay(job.time)}`, job.agent && `, by the agent ${job.agent}`),
      job.gates?.map((gate) => pill(gate.outcome, `${gate.name}: ${gate.outcome}, ${duration(gate.seconds)}`))),
    await transcript(shown.url, job.title, file === "transcript"));
}

/** @param {API.Job} job */
const title = (job) => [
  job.title, !!job.attempt && !job.title.includes("attempt") && `, attempt ${job.attempt}`,
  job.outcome && h("span.toned", { class: tone(job.outcome) }, `: ${job.outcome}`),
];
