// Blocks of text from agents, gates and git.
import { h } from "../dom.js";
import { withSymbols } from "../terminal.js";
import { scroller } from "./bits.js";

/** @param {string} label @param {string} text */
export const block = (label, text) => scroller("pre.block", label, text.trimEnd());

/** Lines of one kind share an element, so long texts stay light. @param {string[]} lines @param {(line: string) => string} kindOf */
export function byKind(lines, kindOf) {
  /** @type {{kind: string, text: string}[]} */
  const runs = [];
  for (const line of lines) {
    const [kind, last] = [kindOf(line), runs.at(-1)];
    if (last?.kind === kind) last.text += "\n" + line;
    else runs.push({ kind, text: line });
  }
  return runs.map((run) => h("span.lines", { class: run.kind }, run.text, "\n"));
}

/** @type {Record<string, string>} */
const marks = { "+": "added", "-": "removed", "@": "hunk" };

/** A short unified diff, a box for each file. @param {string} text */
export const patch = (text) =>
  text.split(/^(?=diff --git )/m).map((file) => {
    const name = file.match(/^diff --git .* "?b\/(.*?)"?$/m)?.[1] ?? "Diff";
    const lines = file.slice(Math.max(0, file.search(/^@@/m))).trimEnd().split("\n").map(withSymbols);
    return h("div.file", {}, h("div.name", {}, h("b", {}, name)), scroller("pre.block", name, byKind(lines, (line) => marks[line[0]] ?? "")));
  });
