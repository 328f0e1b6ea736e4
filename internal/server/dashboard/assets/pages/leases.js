import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { short } from "../format.js";
import { capped, card, codes, empty, pill, shownState, table, taskLink, taskLinks } from "../parts/bits.js";

/** @type {import("./run.js").Tab} */
export async function leases(run, query) {
  /** @type {[API.Lease[], API.Contract[]]} */
  const [all, contracts] = await Promise.all([load(path`/runs/${run.id}/leases`), load(path`/runs/${run.id}/contracts`)]);
  const [shown, more] = capped(all.toSorted((a, b) => +b.held - +a.held), query);
  return [
    card("Leases", shown.length === 0 ? empty("No task declares what it writes.") :
      table("Leases", ["Task", "Lease", "Writes", "Claimed or widened to", "State"], shown.map((l) => ({
        key: l.task,
        cells: [taskLink(run.id, l.task), pill(l.held ? "held" : "not held"), codes(l.writes), codes(l.extra), [shownState(l), h("div.muted.prose", {}, l.reason)]],
      }))), more),
    card("Contracts", contracts.length === 0 ? empty("Nothing that other tasks build on has landed.") :
      table("Contracts", ["File", "Versions", "Read by"], contracts.map((c) => ({
        key: c.file,
        cells: [h("code", {}, c.file), h("ol.versions", {}, c.versions.map((v, i) => version(run, v, i + 1))), taskLinks(run.id, c.readers)],
      })))),
  ];
}

/** @param {API.Run} run @param {API.Contract["versions"][0]} v @param {number} n */
const version = (run, v, n) =>
  h("li", {},
    h("div.row", {}, h("b", {}, `v${n}`), h("span.id.muted", {}, short(v.commit)), taskLinks(run.id, v.tasks), v.breaking.length > 0 && pill("breaking")),
    v.breaking.map((text) => h("div.muted.prose", {}, text)));
