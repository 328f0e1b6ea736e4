// The task graph: links laid over a drawing of their dependencies.
import { path } from "../api.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { pill, scroller, tone } from "./bits.js";
import { layers } from "./layers.js";

const roomy = { width: 208, height: 66, across: 264, down: 80 };
const dense = { width: 184, height: 28, across: 224, down: 34 };

/** @param {API.Run} run @param {API.TaskStatus[]} tasks */
export function graph(run, tasks) {
  const size = tasks.length > 30 ? dense : roomy;
  const upstream = Object.fromEntries(tasks.map((t) => [t.id, run.graph[t.id].filter((id) => Object.hasOwn(run.graph, id))]));
  const places = layers(tasks.map((t) => t.id), upstream);
  const at = (/** @type {string} */ id) => ({ x: (places.get(id)?.column ?? 0) * size.across, y: (places.get(id)?.row ?? 0) * size.down });
  const width = Math.max(...tasks.map((t) => at(t.id).x)) + size.width;
  const height = Math.max(...tasks.map((t) => at(t.id).y)) + size.height;

  const done = new Set(tasks.filter((t) => t.state === "done").map((t) => t.id));
  const edges = { met: "", open: "" };
  for (const t of tasks) {
    for (const id of upstream[t.id]) {
      const [from, to, bend] = [at(id), at(t.id), (size.across - size.width) / 2];
      const [y1, y2] = [from.y + size.height / 2, to.y + size.height / 2];
      edges[done.has(id) ? "met" : "open"] += `M${from.x + size.width} ${y1}H${to.x - 2 * bend}C${to.x - bend} ${y1} ${to.x - bend} ${y2} ${to.x} ${y2}`;
    }
  }
  /** @param {API.TaskStatus} t */
  const node = (t) =>
    h("a.node", {
      key: t.id, class: tone(t.state), href: path`/runs/${run.id}/tasks/${t.id}`, title: t.reason ?? t.goal,
      style: { translate: `${at(t.id).x}px ${at(t.id).y}px` },
    },
    h("b", {}, t.id), pill(t.state),
    size === roomy && [h("span.muted", {}, t.role), h("span.muted", {}, t.attempts > 1 && `try ${t.attempts} · `, t.attempts > 0 && duration(t.seconds))]);

  const style = { width: `${width}px`, height: `${height}px`, "--width": `${size.width}px`, "--height": `${size.height}px` };
  return scroller("div.graph", "Task graph",
    h("div", { style, class: size === dense && "dense" },
      h("svg", { width, height, "aria-hidden": "true" }, h("path.open", { d: edges.open }), h("path.met", { d: edges.met })),
      tasks.map(node)));
}
