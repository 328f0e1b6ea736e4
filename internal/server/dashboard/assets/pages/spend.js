import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { cost, duration } from "../format.js";
import { bar, capped, card, empty, table, taskLink } from "../parts/bits.js";
import { budgetTiles } from "./overview.js";

/** @typedef {{key: string, name: import("../dom.js").Child, share: API.Share}} Spender */

/** @type {import("./run.js").Tab} */
export async function spend(run, query) {
  /** @type {API.Report} */
  const report = await load(path`/runs/${run.id}/report`);
  const agentTime = (/** @type {API.Share} */ s) => (s.time.agent ?? 0) + (s.time.review ?? 0) + (s.time.planning ?? 0);
  // Where no agent reports tokens, time is all there is to compare.
  const weight = (/** @type {API.Share} */ s) => (report.tokens ? s.tokens : agentTime(s));
  /** @param {string} heading @param {Spender[]} spenders */
  function ranking(heading, spenders) {
    const [shown, more] = capped(spenders.toSorted((a, b) => weight(b.share) - weight(a.share)), query);
    return card(`By ${heading.toLowerCase()}`, shown.length === 0 ? empty("Nothing yet.") :
      table(heading, [heading, report.tokens ? "Share of tokens" : "Share of time", ">Agent time", ">Cost"], shown.map(({ key, name, share }) =>
        ({ key, cells: [name, bar([["accent", weight(share)]], weight(report)), duration(agentTime(share)), cost(share)] }))), more);
  }
  const rework = Object.entries(report.rework);
  return [
    h("div.tiles", {}, budgetTiles(run)),
    h("div.sides", {},
      ranking("Role", report.roles.map((role) => ({ key: role.name, name: role.name, share: role }))),
      ranking("Task", [
        ...(report.own ?? []).filter((role) => role.tokens || role.usd || role.unreported || agentTime(role)).map((role) => ({ key: "role " + role.name, name: [role.name, h("span.muted", {}, " (no task)")], share: role })),
        ...report.tasks.map((task) => ({ key: task.id, name: taskLink(run.id, task.id), share: task })),
      ])),
    card("Rework", rework.length === 0 ? empty("No task has needed a second attempt.") :
      table("Rework", ["Cause", ">Attempts", ">Agent time", ">Cost"], rework.map(([cause, r]) => ({ key: cause, cells: [cause, r.attempts, duration(r.seconds), cost(r)] })))),
  ];
}
