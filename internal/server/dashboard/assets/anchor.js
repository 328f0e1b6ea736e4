// Browsers keep the top of the window still when content changes size. This keeps the place still that the person points at.
import { attended } from "./attention.js";

/** The space that is added above and below the page, where scrolling alone cannot make up for a change. */
const room = { above: 0, below: 0 };

/** @param {number} above @param {number} below */
function setRoom(above, below) {
  Object.assign(room, { above, below });
  document.body.style.setProperty("--room-above", `${above}px`);
  document.body.style.setProperty("--room-below", `${below}px`);
}

export const releaseRoom = () => setRoom(0, 0);

/** @param {Element} element */
const topOf = (element) => element.getBoundingClientRect().top;

/** Calls a function that changes the page, and then scrolls so that the attended element has not moved. @param {() => void} change */
export function holdStill(change) {
  const target = attended();
  // These are the attended element and those around it, innermost first. A transcript looks after its own content,
  // and a button that adds lines above itself must give way to them.
  const places = [];
  for (let element = target?.closest(".transcript") ?? target?.closest(".show-more")?.parentElement ?? target; element?.closest("main"); element = element.parentElement) {
    places.push({ element, top: topOf(element) });
  }
  change();
  const [anchor, ...around] = places.filter(({ element }) => element.checkVisibility());
  if (!anchor) {
    if (scrollY === 0 && room.above + room.below > 0) releaseRoom();
    return;
  }
  const moved = () => topOf(anchor.element) - anchor.top;
  for (const box of around.filter(({ element }) => element.matches(".scroller"))) {
    const movedInside = moved() - (topOf(box.element) - box.top);
    if (Math.abs(movedInside) >= 1) box.element.scrollTop += movedInside;
  }
  if (Math.abs(moved()) >= 1) scrollPage(moved());
}

/** Scrolls further than the page's ends, if need be. @param {number} distance */
function scrollPage(distance) {
  const wanted = scrollY + distance - room.above; // as if the page had no room above it
  const furthest = document.body.offsetHeight - room.above - room.below - innerHeight;
  setRoom(Math.max(0, -wanted), wanted > 0 ? Math.max(0, wanted - furthest) : 0);
  scrollTo(scrollX, Math.max(0, wanted));
}
