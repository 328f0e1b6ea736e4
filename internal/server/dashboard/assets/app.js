import { holdStill, releaseRoom } from "./anchor.js";
import { NoAnswer, Problem, SignedOut } from "./api.js";
import { load } from "./data.js";
import { h, render } from "./dom.js";
import { follow, go, keepCurrent, outage } from "./live.js";
import { needsPage } from "./pages/needs.js";
import { newRunPage } from "./pages/new.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { empty } from "./parts/bits.js";
import { tray } from "./parts/outcome.js";
import { themeButton } from "./theme.js";
import { forget, visit } from "./visit.js";

/**
 * @typedef {object} Page
 * @property {string} title
 * @property {import("./dom.js").Child} body
 * @property {string} [subject] is the same for the tabs of one run or task, which share their heading
 * @property {API.Run} [run] is followed while the page is shown
 */

/** @param {URL} url @returns {Promise<Page>} */
async function pageAt(url) {
  const [section, ...rest] = url.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  if (section === "new") return newRunPage();
  if (section === "needs") return needsPage(await load("/needs"));
  if (rest.length > 0) return runPage(rest[0], rest.slice(1), url.searchParams);
  return runsPage(url.searchParams);
}

/** @param {Error} error @returns {Page} */
function problemPage(error) {
  if (!(error instanceof Problem || error instanceof URIError)) throw error;
  return { title: "Cannot show this", body: [h("h1", { tabindex: -1 }, "Cannot show this"), empty(error.message)] };
}

/** Each page of the list of runs counts as a place of its own. @param {URL | Location} url */
const placeOf = (url) => url.pathname + (url.pathname === "/" ? url.search : "");

let shown = { place: placeOf(location), main: h("main", { id: "main" }), needCount: 0 };
let draws = 0;

async function draw() {
  const [url, number] = [new URL(location.href), ++draws];
  holdStill(paint); // An outcome does not wait for a page that is still loading.
  visit(placeOf(url));
  /** @type {[Page, API.Need[]]} */
  let loaded;
  try {
    loaded = await Promise.all([pageAt(url).catch(problemPage), /** @type {Promise<API.Need[]>} */ (load("/needs")).catch(() => [])]);
  } catch (error) {
    if (error instanceof NoAnswer || error instanceof SignedOut) return; // The last page stays displayed.
    throw error;
  }
  if (number !== draws) return;
  const [[page, needs], arrived] = [loaded, placeOf(url) !== shown.place];
  shown = { place: placeOf(url), main: h("main", { id: "main", key: page.subject ?? page.title }, page.body), needCount: needs.length };
  document.title = `${needs.length ? `(${needs.length}) ` : ""}${page.title} · Symphony`;
  follow(page.run);
  if (arrived) arrive();
  else holdStill(paint);
}

/** A tab that was chosen keeps the focus. After any other link, reading starts at the top. */
function arrive() {
  releaseRoom();
  paint();
  const choseTab = document.activeElement?.closest(".tabs");
  if (!choseTab) document.querySelector("h1")?.focus({ preventScroll: true });
  scrollTo(0, history.state?.scrollY ?? (choseTab ? scrollY : 0));
}

function paint() {
  render(/** @type {Element} */ (document.getElementById("app")), h("a.skip", { href: "#main" }, "Skip to content"), topBar(), shown.main, tray(outage));
}

function topBar() {
  const current = (/** @type {string} */ href) => ({ href, "aria-current": location.pathname === href && "page" });
  return h("header.top", { class: shown.place !== placeOf(location) && "loading" },
    h("a.brand", { href: "/", "aria-label": "Symphony" }, h("img", { src: import.meta.resolve("./icon.svg"), alt: "" }), h("span", {}, "Symphony")),
    h("nav", { "aria-label": "Main" },
      h("a", current("/"), "Runs"),
      h("a", current("/needs"), "Needs you", h("span", { "aria-live": "polite" }, shown.needCount > 0 && h("span.count", {}, shown.needCount)))),
    themeButton(),
    h("a.button.primary", current("/new"), "New run"));
}

addEventListener("popstate", draw);
addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[href^='/']");
  if (link && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    const url = new URL(/** @type {HTMLAnchorElement} */ (link).href);
    if (placeOf(url) !== shown.place) forget(placeOf(url));
    go(url.href);
  }
});
keepCurrent(draw);
