// Where the person's attention is: the pointer, the focus and the selection. A redraw leaves those places alone.

/** A finger counts as pointing for this long after it has lifted, since a second tap may follow. */
const tapLasts = 2000;

/** @type {{x: number, y: number, until: number} | undefined} */
let lastPointer;

/** @param {PointerEvent} event */
function track(event) {
  lastPointer = { x: event.clientX, y: event.clientY, until: event.pointerType === "touch" ? performance.now() + tapLasts : Infinity };
}
addEventListener("pointermove", track, { passive: true });
addEventListener("pointerdown", track, { passive: true });
document.documentElement.addEventListener("pointerleave", (event) => event.pointerType === "touch" || (lastPointer = undefined));

/** The pointer's place in the window, if it is there. */
export const pointer = () => (lastPointer && performance.now() < lastPointer.until ? lastPointer : undefined);

/** The element that the pointer is over, or else the one that has the keyboard's focus. */
export function attended() {
  const at = pointer();
  return at ? document.elementFromPoint(at.x, at.y) : document.querySelector(":focus-visible");
}

/** @param {Element} element */
export function hasSelection(element) {
  const selection = getSelection();
  return !!selection && !selection.isCollapsed && selection.getRangeAt(0).intersectsNode(element);
}

/** Returns a test for the elements that are in use now. It stays true of them while a redraw shifts the page. */
export function noteUse() {
  const target = attended();
  return (/** @type {Element} */ element) => element.contains(target) || element.matches(":has(:focus-visible)") || hasSelection(element);
}
