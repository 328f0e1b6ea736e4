// The whole run's change, and what a person can do about it.
import { path } from "../api.js";
import { load } from "../data.js";
import { h } from "../dom.js";
import { count, firstLine } from "../format.js";
import { amendCard } from "../parts/amend.js";
import { capped, table, taskPills } from "../parts/bits.js";
import { commandsCard } from "../parts/commands.js";
import { review } from "../parts/review.js";

/** @type {import("./run.js").Tab} */
export async function runReview(run, query) {
  const unlanded = run.tasks.filter((t) => !t.commit && !t.dropped && t.state !== "done");
  return [
    unlanded.length > 0 && h("details.card", {},
      h("summary", {}, `This change lacks the work of ${count(unlanded.length, "task")} that ${unlanded.length === 1 ? "has" : "have"} not landed`),
      taskTable(run, unlanded, query)),
    review({ id: "run", run: run.id }, await load(path`/runs/${run.id}/change`)),
    h("div.sides", {}, amendCard(run), commandsCard(run)),
  ];
}

/** @param {API.Run} run @param {API.TaskStatus[]} tasks @param {URLSearchParams} query */
function taskTable(run, tasks, query) {
  const [shown, more] = capped(tasks, query);
  return [
    table("Tasks that have not landed", ["Task", "State", "Goal", ">Its own change"], shown.map((t) => ({
      key: t.id,
      cells: [h("a.id", { href: path`/runs/${run.id}/tasks/${t.id}/diff` }, t.id), taskPills(t), h("div.prose", {}, firstLine(t.goal)), t.files && count(t.files.length, "file")],
    }))),
    more,
  ];
}
