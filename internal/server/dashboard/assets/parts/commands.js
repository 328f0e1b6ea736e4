// The commands for what is done in the person's own checkout.
import { h } from "../dom.js";
import { card } from "./bits.js";

/** @param {API.Run} run @param {string} [task] */
export function commandsCard(run, task) {
  const commands = [
    ["Take over", `symphony take ${run.id} ${task ?? "TASK"}`, "stops a task's agent, and prints a folder with its work. Hand that in with symphony submit."],
    ["Preview", `symphony preview ${run.id}${task ? " " + task : ""}`, "prints a throwaway folder with the work so far, in which to run things."],
    ["Merge", !task && `symphony merge ${run.id}`, `moves ${run.baseName} forward to the run's branch, once the run is done.`],
  ];
  return card("In your terminal", h("ul.list", {}, commands.filter(([, command]) => command).map(([title, command, effect]) =>
    h("li", {}, h("div.row", {}, h("b", {}, title), h("code.command", {}, command)), h("p.muted", {}, "It ", effect)))));
}
