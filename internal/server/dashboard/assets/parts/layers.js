/**
 * Arranges an acyclic graph in columns: each node is to the right of all that it depends on, and near the
 * height of those. The members of a group get a rectangle of rows and columns that no other node enters.
 * @param {string[]} nodes @param {Record<string, string[]>} upstream @param {string[][]} groups
 * @returns {Map<string, {column: number, row: number}>} a row may be fractional
 */
export function layers(nodes, upstream, groups) {
  const columnOf = depths(nodes, upstream);
  const grouped = new Set(groups.flat());
  const blocks = [...groups, ...nodes.filter((node) => !grouped.has(node)).map((node) => [node])].map((members) => {
    const columns = members.map(columnOf);
    return { members, first: Math.min(...columns), last: Math.max(...columns), margin: grouped.has(members[0]) ? groupMargin : 0 };
  });
  /** @type {ReturnType<typeof layers>} */
  const places = new Map();
  /** The first free row of each column. */
  const free = Array(Math.max(...blocks.map((block) => block.last)) + 1).fill(0);
  const pull = (/** @type {string} */ node) => upstream[node].reduce((sum, other) => sum + (places.get(other)?.row ?? 0), 0) / (upstream[node].length || 1);
  for (const [, starting] of [...Map.groupBy(blocks, (block) => block.first)].sort(([a], [b]) => a - b)) {
    // Groups come first, since a group takes the same rows in later columns.
    for (const { members, first, last, margin } of starting.sort((a, b) => b.margin - a.margin || pull(a.members[0]) - pull(b.members[0]))) {
      const top = Math.max(...free.slice(first, last + 1)) + margin;
      const columns = [...Map.groupBy(members, columnOf)];
      for (const [column, stacked] of columns) stacked.forEach((node, i) => places.set(node, { column, row: top + i }));
      free.fill(top + Math.max(...columns.map(([, stacked]) => stacked.length)) + margin / 2, first, last + 1);
    }
  }
  const tallest = Math.max(...free);
  if (groups.length === 0 && tallest <= 8) { // In a tall graph, the middle is out of sight.
    for (const place of places.values()) place.row += (tallest - free[place.column]) / 2;
  }
  return places;
}

/** The rows that a group leaves free above itself, for its name. */
const groupMargin = 0.7;

/** @param {string[]} nodes @param {Record<string, string[]>} upstream @returns {(node: string) => number} the length of the longest path to a node */
function depths(nodes, upstream) {
  /** @type {Map<string, number>} */
  const known = new Map();
  const depthOf = (/** @type {string} */ node) => known.get(node) ?? 0;
  // A chain can be longer than the call stack is deep.
  for (const stack = nodes.toReversed(); stack.length > 0; ) {
    const node = stack[stack.length - 1];
    const unknown = upstream[node].filter((other) => !known.has(other));
    if (unknown.length > 0) stack.push(...unknown);
    else known.set(/** @type {string} */ (stack.pop()), 1 + Math.max(-1, ...upstream[node].map(depthOf)));
  }
  return depthOf;
}
