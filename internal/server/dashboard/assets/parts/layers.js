/**
 * Arranges an acyclic graph in columns: each node is to the right of all that it
 * depends on, and near the height of those.
 * @param {string[]} nodes @param {Record<string, string[]>} upstream
 * @returns {Map<string, {column: number, row: number}>} a row may be fractional
 */
export function layers(nodes, upstream) {
  /** @type {Map<string, number>} */
  const depths = new Map();
  // A chain can be longer than the call stack is deep.
  for (const stack = nodes.toReversed(); stack.length > 0; ) {
    const node = stack[stack.length - 1];
    const unknown = upstream[node].filter((other) => !depths.has(other));
    if (unknown.length > 0) stack.push(...unknown);
    else depths.set(/** @type {string} */ (stack.pop()), 1 + Math.max(-1, ...upstream[node].map((other) => depths.get(other) ?? 0)));
  }
  /** @type {string[][]} */
  const columns = [];
  for (const node of nodes) (columns[depths.get(node) ?? 0] ??= []).push(node);

  const tallest = Math.max(...columns.map((column) => column.length));
  /** @type {ReturnType<typeof layers>} */
  const places = new Map();
  columns.forEach((members, column) => {
    const pull = (/** @type {string} */ node) => upstream[node].reduce((sum, other) => sum + (places.get(other)?.row ?? 0), 0) / (upstream[node].length || 1);
    const top = tallest > 8 ? 0 : (tallest - members.length) / 2; // In a tall graph, the middle is out of sight.
    members.sort((a, b) => pull(a) - pull(b)).forEach((node, i) => places.set(node, { column, row: top + i }));
  });
  return places;
}
