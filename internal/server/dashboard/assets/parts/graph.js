// The task graph: links laid over a drawing of their dependencies, groups and waits for leases.
import { path } from "../api.js";
import { h } from "../dom.js";
import { duration } from "../format.js";
import { byUrgency, legend, pill, shownState, tone } from "./bits.js";
import { layers } from "./layers.js";
import { viewport } from "./viewport.js";

/** In pixels. A node is as wide as the longest id of its column needs: `letter` for each letter, and `rest` for its state. */
const roomy = { least: 208, letter: 8.6, rest: 122, height: 66, gap: 56, down: 80 };
const dense = { least: 184, letter: 7.4, rest: 128, height: 28, gap: 44, down: 34 };
const border = 20;

/** @typedef {{x: number, y: number, width: number, height: number}} Box */

/** @param {API.Run} run @param {API.TaskStatus[]} tasks */
export function graph(run, tasks) {
  const size = tasks.length > 30 ? dense : roomy;
  const planned = (/** @type {string} */ id) => Object.hasOwn(run.graph, id);
  const upstream = Object.fromEntries(tasks.map((t) => [t.id, run.graph[t.id].filter(planned)]));
  const groups = [...Map.groupBy(tasks.filter((t) => t.group), (t) => t.group ?? "")].map(([name, members]) => ({ name, ids: members.map((t) => t.id) }));
  const boxOf = boxes(layers(tasks.map((t) => t.id), upstream, groups.map((group) => group.ids)), size);
  const whole = around(tasks.map((t) => boxOf(t.id)), 0);
  const [width, height] = [whole.x + whole.width + size.gap, whole.y + whole.height + border];

  const done = new Set(tasks.filter((t) => t.state === "done").map((t) => t.id));
  const edges = { open: "", met: "", ahead: "", lease: "" };
  for (const t of tasks) {
    for (const id of upstream[t.id]) edges[done.has(id) ? "met" : t.ahead?.includes(id) ? "ahead" : "open"] += curve(boxOf(id), boxOf(t.id), size.gap);
    for (const id of t.leaseHolders?.filter(planned) ?? []) edges.lease += curve(boxOf(id), boxOf(t.id), size.gap);
  }
  const [urgent] = tasks.toSorted(byUrgency);
  /** @param {API.TaskStatus} t */
  const node = (t) =>
    h("a.node", {
      key: t.id, class: tone(shownState(t)), href: path`/runs/${run.id}/tasks/${t.id}`, title: t.reason ?? t.goal,
      "data-marked": t === urgent, style: placed(boxOf(t.id)),
    }, h("b", {}, t.id), size === dense && t.leaseHolders ? h("span.muted", {}, leaseNote(t.leaseHolders)) : pill(shownState(t)), size === roomy && details(t));

  return viewport("Task graph", { width, height }, h("div", { class: size === dense && "dense" },
    groups.map(({ name, ids }) => h("div.group", { key: name, style: placed(around(ids.map(boxOf), size.height / 8 + 1)) }, h("span", {}, `group ${name}`))),
    h("svg", { width, height, "aria-hidden": "true" }, Object.entries(edges).map(([kind, d]) => h("path", { class: kind, d }))),
    tasks.map(node)),
  legend([["met", "dependency has landed"], ["open", "dependency has not landed"], ["ahead", "works ahead"], ["lease", "waits for a lease"]], "edge"));
}

/** The end of a long id tells it from its neighbours best. @param {string[]} holders */
const leaseNote = ([first, ...others]) => `lease: ${first.replace(/^.{2,}(.{8})$/, "…$1")}${others.length > 0 ? ` +${others.length}` : ""}`;

/** @param {API.TaskStatus} t */
function details(t) {
  if (t.leaseHolders) return h("span.muted.note", {}, `lease held by ${t.leaseHolders.join(", ")}`);
  if (t.ahead) return h("span.muted.note", {}, `ahead of ${t.ahead.join(", ")}`);
  return [h("span.muted", {}, t.role), h("span.muted", {}, t.attempts > 1 && `try ${t.attempts} · `, t.attempts > 0 && duration(t.seconds))];
}

/** @param {ReturnType<typeof layers>} places @param {typeof roomy} size @returns {(id: string) => Box} */
function boxes(places, size) {
  /** @type {number[]} */
  const widths = [];
  for (const [id, { column }] of places) widths[column] = Math.max(widths[column] ?? size.least, Math.ceil(id.length * size.letter + size.rest));
  const lefts = [border];
  for (const width of widths) lefts.push(lefts[lefts.length - 1] + width + size.gap);
  return (id) => {
    const { column = 0, row = 0 } = places.get(id) ?? {};
    return { x: lefts[column], y: border + row * size.down, width: widths[column], height: size.height };
  };
}

/** @param {Box[]} inside @param {number} margin @returns {Box} */
function around(inside, margin) {
  const [x, y] = [Math.min(...inside.map((box) => box.x)) - margin, Math.min(...inside.map((box) => box.y)) - margin];
  const [right, bottom] = [Math.max(...inside.map((box) => box.x + box.width)), Math.max(...inside.map((box) => box.y + box.height))];
  return { x, y, width: right + margin - x, height: bottom + margin - y };
}

/** @param {Box} box */
const placed = ({ x, y, width, height }) => ({ left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` });

/** A line from one box's right side to the other's left side, or around to its right side if it is not further right. @param {Box} from @param {Box} to @param {number} gap */
function curve(from, to, gap) {
  const [x1, y1, y2] = [from.x + from.width, from.y + from.height / 2, to.y + to.height / 2];
  if (to.x > from.x) return `M${x1} ${y1}H${to.x - gap}C${to.x - gap / 2} ${y1} ${to.x - gap / 2} ${y2} ${to.x} ${y2}`;
  return `M${x1} ${y1}C${x1 + gap} ${y1} ${x1 + gap} ${y2} ${x1} ${y2}H${to.x + to.width}`;
}
