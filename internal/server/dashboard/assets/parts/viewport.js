// A window on a drawing, which can be scrolled, zoomed and fitted. The zoom is kept in the element, so no redraw changes it.
import { h } from "../dom.js";

const zoomStep = 1.4;
const mostZoom = 2;

/** @param {HTMLElement} box */
const zoomOf = (box) => Number(box.style.getPropertyValue("--zoom") || 1);

/** Zooms around a point of the window, by default its middle. @param {HTMLElement} box @param {number} zoom */
function setZoom(box, zoom, x = box.clientWidth / 2, y = box.clientHeight / 2) {
  const factor = Math.min(Math.max(zoom, Math.min(fitting(box), 0.5)), mostZoom) / zoomOf(box);
  const [left, top] = [(box.scrollLeft + x) * factor - x, (box.scrollTop + y) * factor - y];
  box.style.setProperty("--zoom", String(zoomOf(box) * factor));
  box.scrollTo(left, top);
}

/** The zoom at which the whole drawing is in view. @param {HTMLElement} box */
function fitting(box) {
  const { offsetWidth, offsetHeight } = /** @type {HTMLElement} */ (box.querySelector(".drawing"));
  return Math.min(1, (box.offsetWidth - 1) / offsetWidth, (box.offsetHeight - 1) / offsetHeight);
}

/** Shows the drawing at its real size, with the marked element in the middle. @param {HTMLElement} box */
function showMarked(box) {
  const marked = /** @type {HTMLElement | null} */ (box.querySelector("[data-marked]"));
  box.style.setProperty("--zoom", "1");
  box.scrollTo(marked ? marked.offsetLeft + (marked.offsetWidth - box.clientWidth) / 2 : 0, marked ? marked.offsetTop + (marked.offsetHeight - box.clientHeight) / 2 : 0);
}

/** A pinch on a trackpad arrives as a wheel with the control key. @param {WheelEvent} event */
function onwheel(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const box = /** @type {HTMLElement} */ (event.currentTarget);
  const { left, top } = box.getBoundingClientRect();
  setZoom(box, zoomOf(box) * zoomStep ** (-event.deltaY / 100), event.clientX - left, event.clientY - top);
}

/**
 * It opens on the element of the drawing that has the attribute `data-marked`.
 * @param {string} label @param {{width: number, height: number}} size @param {import("../dom.js").Child} drawing @param {import("../dom.js").Child} legend
 */
export function viewport(label, { width, height }, drawing, legend) {
  /** @param {string} text @param {(box: HTMLElement) => void} act @param {string} [name] */
  const button = (text, act, name) =>
    h("button.button", { "aria-label": name, onclick: (/** @type {any} */ event) => act(event.target.closest(".viewport").querySelector(".scroller")) }, text);
  return h("div.stack.viewport", { style: { "--width": `${width}px`, "--height": `${height}px` } },
    h("div.scroller.graph", { tabindex: 0, role: "group", "aria-label": label, created: showMarked, onwheel }, h("div", {}, h("div.drawing", {}, drawing))),
    h("div.toolbar", {}, legend, h("div.row", {},
      button("−", (box) => setZoom(box, zoomOf(box) / zoomStep), "Zoom out"),
      button("+", (box) => setZoom(box, zoomOf(box) * zoomStep), "Zoom in"),
      button("Fit", (box) => setZoom(box, fitting(box))),
      button("Find the work", showMarked))));
}
