// Blocks of text from agents, gates and git.
import { getIfAny, path } from "../api.js";
import { h } from "../dom.js";
import { amount, duration, timeOfDay } from "../format.js";
import { empty, pill, scroller, tabs } from "./bits.js";

/** @param {string} label @param {string} text */
export const block = (label, text) => scroller("pre.block", label, text.trimEnd());

/** Lines of one kind share an element, so long texts stay light. @param {string} text @param {(line: string) => string} kindOf */
function lines(text, kindOf) {
  /** @type {{kind: string, text: string}[]} */
  const runs = [];
  for (const line of text.trimEnd().split("\n")) {
    const [kind, last] = [kindOf(line), runs.at(-1)];
    if (last?.kind === kind) last.text += line + "\n";
    else runs.push({ kind, text: line + "\n" });
  }
  return runs.map((run) => h("span.lines", { class: run.kind }, run.text));
}

/** @type {Record<string, string>} */
const marks = { "+": "added", "-": "removed", "@": "hunk" };

/** A unified diff, a box for each file. @param {string} patch */
export function diff(patch) {
  if (!patch) return empty("No file has changed.");
  return patch.split(/^(?=diff --git )/m).map((file) => {
    const name = file.match(/^diff --git .* "?b\/(.*?)"?$/m)?.[1] ?? "Diff";
    const firstHunk = file.search(/^@@/m);
    const header = firstHunk < 0 ? file : file.slice(0, firstHunk);
    const notes = header.match(/^(new file|deleted file|rename from|new mode|Binary files|\[The diff is cut).*/gm) ?? [];
    return h("div.file", {},
      h("div.row", {}, h("b", {}, name), notes.map((note) => h("span.muted", {}, note.replace(" mode 100644", "")))),
      firstHunk >= 0 && scroller("pre.block", name, lines(file.slice(firstHunk), (line) => marks[line[0]] ?? "")));
  });
}

/**
 * One of several jobs' files, by default the latest, with links to the others.
 * @param {string} run @param {API.Job[]} jobs @param {"transcript" | "brief"} file @param {URLSearchParams} query
 */
export async function jobFile(run, jobs, file, query) {
  const job = jobs.find((j) => String(j.id) === query.get("job")) ?? jobs.findLast((j) => j.title.startsWith("attempt")) ?? jobs.at(-1);
  if (!job) return empty("Nothing has run yet.");
  /** @type {API.Passage | undefined} */
  const passage = await getIfAny(path`/runs/${run}/jobs/${job.id}/${file}?from=${query.get("from") ?? ""}`);
  const link = (/** @type {number} */ id) => location.pathname + path`?job=${id}`;
  const part = (/** @type {number} */ from, /** @type {string} */ text) => h("a", { href: link(job.id) + path`&from=${from}` }, text);
  return h("div.stack", { key: job.id },
    tabs("Jobs", jobs.map((j) => [link(j.id), j.title, j === job])),
    h("div.row", {},
      h("span.muted", {}, `Began at ${timeOfDay(job.time)}`, job.agent && `, by the agent ${job.agent}`),
      job.gates?.map((gate) => pill(gate.outcome, `${gate.name}: ${gate.outcome}, ${duration(gate.seconds)}`)),
      passage && passage.from > 0 && part(0, `From the start (${amount(passage.from)} bytes earlier)`),
      passage && passage.next < passage.size && part(passage.next, "Next part")),
    passage?.text
      ? scroller(file === "brief" || query.has("from") ? "pre.block" : "pre.block.tail", job.title,
        h("span", {}, lines(passage.text, (line) => (file === "transcript" && /^[>$] /.test(line) ? "call" : ""))))
      : empty("There is no text yet."));
}
