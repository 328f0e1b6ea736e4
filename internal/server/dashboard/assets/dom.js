// Pages are described as trees, and the document is patched to match. An element lasts for as long as its place
// in the tree does, and with it its focus, scrolling and selection. A string only ever becomes a text node.
import { noteUse } from "./attention.js";
import { inert } from "./terminal.js";

/**
 * @typedef {string | number | boolean | undefined | ((argument: any) => unknown) | Record<string, string | number>} Prop
 * @typedef {object} Hints are the props that are not attributes.
 * @property {string | number} [key] tells an element from the others of its list, wherever it moves in that list
 * @property {boolean} [steady] keeps children from leaving or changing places while the person uses one of them
 * @property {(element: any) => unknown} [created] is called once the new element is in the document
 * @property {(element: any) => () => unknown} [patching] is called before each patch, and its result after the patch
 * @typedef {{tag: string, hints: Hints, props: Record<string, Prop>, children: Map<string, Tree | string>}} Tree
 * @typedef {Tree | string | number | false | null | undefined | Children} Child
 * @typedef {{[index: number]: Child, length: number}} Children
 */

/**
 * Describes an element. A tag may have classes: "p.muted". Among props, `style` is an object, and `on…` are listeners.
 * A tree that is used again as it is costs nothing to draw.
 * @param {string} tag @param {Hints & Record<string, Prop>} [props] @param {Child[]} children @returns {Tree}
 */
export function h(tag, { key, steady, created, patching, ...props } = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  props.class = [...classes, props.class].filter(Boolean).join(" ") || undefined;
  return { tag: name, hints: { key, steady, created, patching }, props, children: byPlace(children, "", new Map()) };
}

/**
 * Names each child by its key or its position. A child that is left out still takes up its position, so the
 * children after it keep their names.
 * @param {Child[]} children @param {string} list the name of the list that holds them @param {Tree["children"]} named
 */
function byPlace(children, list, named) {
  children.forEach((child, i) => {
    if (Array.isArray(child)) byPlace(child, `${list}${i}.`, named);
    else if (child && typeof child === "object") {
      const tree = /** @type {Tree} */ (child);
      named.set(`${list}${tree.hints.key === undefined ? i : "#" + tree.hints.key} ${tree.tag}`, tree);
    } else if (child || child === 0) named.set(list + i, String(child));
  });
  return named;
}

/** What each node was last drawn from. @type {WeakMap<Node, Tree | string>} */
const drawn = new WeakMap();
/** The children of each element, by name. @type {WeakMap<Node, Map<string, ChildNode>>} */
const childNodes = new WeakMap();
/** @type {(() => unknown)[]} */
const afterwards = [];
let inUse = noteUse();

/** Makes an element's children match. @param {Element} root @param {Child[]} children */
export function render(root, ...children) {
  inUse = noteUse();
  patchChildren(root, h("root", {}, children));
  for (const call of afterwards.splice(0)) call();
}

/** @param {Element} parent @param {Tree} tree */
function patchChildren(parent, { children, hints }) {
  const old = childNodes.get(parent) ?? /** @type {Map<string, ChildNode>} */ (new Map());
  const wanted = [...children.keys()];
  const names = hints.steady && old.size > 0 && inUse(parent) ? withNewcomers([...old.keys()], wanted) : wanted;
  const nodes = new Map(names.map((name) => [name, old.get(name) ?? create(parent, children.get(name) ?? "")]));
  childNodes.set(parent, nodes);
  for (const [name, node] of old) if (!nodes.has(name)) node.remove();
  let next = parent.firstChild;
  for (const [name, node] of nodes) {
    const child = children.get(name);
    if (child) patch(node, child, parent);
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** Keeps all old names in their order, and puts each new name after the one that it follows. @param {string[]} old @param {string[]} wanted */
function withNewcomers(old, wanted) {
  const [names, known] = [[...old], new Set(old)];
  wanted.forEach((name, i) => known.has(name) || names.splice(names.indexOf(wanted[i - 1]) + 1, 0, name));
  return names;
}

/** @param {Element} parent @param {Tree | string} tree @returns {ChildNode} */
function create(parent, tree) {
  if (typeof tree === "string") return new Text();
  const element = document.createElementNS(tree.tag === "svg" ? "http://www.w3.org/2000/svg" : parent.namespaceURI, tree.tag);
  const { created } = tree.hints;
  if (created) afterwards.push(() => created(element));
  return element;
}

/** The text of an editor is sent back to the server, so it stays as it is. @param {ChildNode} node @param {Tree | string} tree @param {Element} parent */
function patch(node, tree, parent) {
  const before = drawn.get(node);
  if (tree === before) return;
  drawn.set(node, tree);
  if (typeof tree === "string") return setText(/** @type {Text} */ (node), parent.localName === "textarea" ? tree : inert(tree));
  const element = /** @type {HTMLElement} */ (node);
  if (before && tree.hints.patching) afterwards.push(tree.hints.patching(element));
  const old = typeof before === "object" ? before.props : {};
  for (const name in { ...old, ...tree.props }) {
    if (tree.props[name] !== old[name]) setProp(element, name, tree.props[name]);
  }
  patchChildren(element, tree);
}

/** Leaves the unchanged start alone, since replacing text ends a selection in it. @param {Text} node @param {string} text */
function setText(node, text) {
  const { data } = node;
  let same = 0;
  while (same < data.length && data[same] === text[same]) same++;
  node.replaceData(same, data.length - same, text.slice(same));
}

/** @param {HTMLElement} element @param {string} name @param {Prop} value */
function setProp(element, name, value) {
  if (name.startsWith("on")) Reflect.set(element, name, value);
  else if (typeof value === "object") for (const key in value) element.style.setProperty(key, String(value[key]));
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : String(value));
}
