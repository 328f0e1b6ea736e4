// The whole run's change, and what a person can do about it.
import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { count, firstLine } from "../format.js";
import { amendCard } from "../parts/amend.js";
import { capped, card, table, taskPills } from "../parts/bits.js";
import { commandsCard } from "../parts/commands.js";
import { review } from "../parts/review.js";

/** @type {import("./run.js").Tab} */
export async function runReview(run, query) {
  const [unlanded, more] = capped(run.tasks.filter((t) => !t.commit && !t.dropped && t.state !== "done"), query);
  return [
    unlanded.length > 0 && card("Not in this change", table("Tasks that have not landed", ["Task", "State", "Goal", ">Its own change"], unlanded.map((t) => ({
      key: t.id,
      cells: [h("a.id", { href: path`/runs/${run.id}/tasks/${t.id}/diff` }, t.id), taskPills(t), h("div.prose", {}, firstLine(t.goal)), t.files && count(t.files.length, "file")],
    }))), more),
    review({ id: "run", run: run.id, readers: [] }, await load(path`/runs/${run.id}/change`)),
    h("div.sides", {}, amendCard(run), commandsCard(run)),
  ];
}
