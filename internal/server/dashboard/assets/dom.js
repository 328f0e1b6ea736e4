// Pages are described as trees, and the document is patched to match, which keeps
// focus, scrolling and what is being typed. A string only ever becomes a text node.

/**
 * @typedef {string | number | boolean | undefined | ((event: any) => unknown) | Record<string, string | number>} Prop
 * @typedef {{tag: string, props: Record<string, Prop>, children: (Tree | string)[]}} Tree
 * @typedef {Tree | string | number | false | null | undefined | Children} Child
 * @typedef {{[index: number]: Child, length: number}} Children
 */

/**
 * Describes an element. A tag may have classes: "p.muted". Among props, `key`
 * tells siblings apart, `style` is an object, and `on…` are listeners.
 * @param {string} tag @param {Record<string, Prop>} [props] @param {Child[]} children @returns {Tree}
 */
export function h(tag, props = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const shown = /** @type {(Tree | string | number)[]} */ (/** @type {unknown[]} */ (children).flat(Infinity).filter((c) => c || c === 0));
  return {
    tag: name,
    props: { ...props, class: [...classes, props.class].filter(Boolean).join(" ") || undefined },
    children: shown.map((c) => (typeof c === "number" ? String(c) : c)),
  };
}

const escapeSequence = /\x1b(\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b\n]*(\x07|\x1b\\))/g;
const control = /[^\P{Cc}\t\n\r]|\p{Bidi_Control}/gu;

/** Drops a terminal's colours, and unmasks characters that could hide or reorder text. @param {string} text */
const inert = (text) => text.replace(escapeSequence, "").replace(control, "\ufffd");

/** @type {WeakMap<Node, Tree | string>} */
const drawn = new WeakMap();

/** @param {Tree | string | undefined} tree */
const identity = (tree) => (typeof tree === "object" ? `${tree.tag}#${tree.props.key ?? ""}` : "text");

/** Makes an element's children match. @param {Element} parent @param {(Tree | string)[]} trees */
export function render(parent, trees) {
  /** @type {Map<string, ChildNode[]>} */
  const unused = new Map();
  for (let node = parent.lastChild; node; node = node.previousSibling) {
    const id = identity(drawn.get(node));
    unused.get(id)?.push(node) ?? unused.set(id, [node]);
  }
  const nodes = trees.map((tree) => unused.get(identity(tree))?.pop() ?? create(parent, tree));
  for (const node of [...unused.values()].flat()) node.remove();
  let next = parent.firstChild;
  nodes.forEach((node, i) => {
    patch(node, trees[i]);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  });
}

/** @param {Element} parent @param {Tree | string} tree @returns {ChildNode} */
function create(parent, tree) {
  if (typeof tree === "string") return new Text();
  return document.createElementNS(tree.tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tree.tag);
}

/** @param {ChildNode} node @param {Tree | string} tree */
function patch(node, tree) {
  const before = drawn.get(node);
  drawn.set(node, tree);
  if (typeof tree === "string") {
    if (tree !== before) node.nodeValue = inert(tree);
    return;
  }
  const element = /** @type {HTMLElement} */ (node);
  const old = typeof before === "object" ? before.props : {};
  for (const name in { ...old, ...tree.props }) {
    if (name !== "key" && tree.props[name] !== old[name]) setProp(element, name, tree.props[name]);
  }
  render(element, tree.children);
}

/** @param {HTMLElement} element @param {string} name @param {Prop} value */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value);
  else if (typeof value === "object") for (const key in value) element.style.setProperty(key, String(value[key]));
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}
