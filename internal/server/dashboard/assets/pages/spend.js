import { get, path } from "../api.js";
import { h } from "../dom.js";
import { cost, duration } from "../format.js";
import { bar, capped, card, empty, table, taskLink } from "../parts/bits.js";
import { budgetTiles } from "./overview.js";

/** @type {import("./run.js").Tab} */
export async function spend(run, query) {
  /** @type {API.Report} */
  const report = await get(path`/runs/${run.id}/report`);
  const agentTime = (/** @type {API.Share} */ s) => (s.time.agent ?? 0) + (s.time.review ?? 0) + (s.time.planning ?? 0);
  // Where no agent reports tokens, time is all there is to compare.
  const weight = (/** @type {API.Share} */ s) => (report.tokens ? s.tokens : agentTime(s));
  /** @template {API.Share} S @param {string} heading @param {S[]} shares @param {(s: S) => import("../dom.js").Child} name */
  function ranking(heading, shares, name) {
    const [shown, more] = capped(shares.toSorted((a, b) => weight(b) - weight(a)), query);
    return card(`By ${heading.toLowerCase()}`, shown.length === 0 ? empty("Nothing yet.") :
      table(heading, [heading, report.tokens ? "Share of tokens" : "Share of time", ">Agent time", ">Cost"], shown.map((s) =>
        [name(s), bar([["accent", weight(s)]], weight(report)), duration(agentTime(s)), cost(s)])), more);
  }
  const rework = Object.entries(report.rework);
  return [
    h("div.tiles", {}, budgetTiles(run)),
    h("div.sides", {}, ranking("Role", report.roles, (role) => role.name), ranking("Task", report.tasks, (task) => taskLink(run.id, task.id))),
    card("Rework", rework.length === 0 ? empty("No task has needed a second attempt.") :
      table("Rework", ["Cause", ">Attempts", ">Agent time", ">Cost"], rework.map(([cause, r]) => [cause, r.attempts, duration(r.seconds), cost(r)]))),
  ];
}
