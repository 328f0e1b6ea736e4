import { get, Problem } from "./api.js";
import { h, render } from "./dom.js";
import { follow, go, keepCurrent, refresh } from "./live.js";
import { needsPage } from "./pages/needs.js";
import { newRunPage } from "./pages/new.js";
import { runPage } from "./pages/run.js";
import { runsPage } from "./pages/runs.js";
import { empty } from "./parts/bits.js";
import { themeButton } from "./theme.js";

/** @typedef {{title: string, body: import("./dom.js").Child, run?: API.Run}} Page */

/** @param {URL} url @param {Promise<API.Need[]>} needs @returns {Promise<Page>} */
async function load(url, needs) {
  const [section, ...rest] = url.pathname.split("/").filter(Boolean).map(decodeURIComponent);
  if (section === "new") return newRunPage();
  if (section === "needs") return needsPage(await needs);
  if (rest.length > 0) return runPage(rest[0], rest.slice(1), url.searchParams);
  return runsPage(url.searchParams);
}

/** @param {Error} error @returns {Page} */
function problemPage(error) {
  if (!(error instanceof Problem || error instanceof URIError)) throw error;
  return { title: "Cannot show this", body: [h("h1", { tabindex: -1 }, "Cannot show this"), empty(error.message)] };
}

/** @type {Page} */
let page = { title: "Loading", body: null };
/** @type {API.Need[]} */
let needs = [];
/** Each page of the list of runs counts as a place of its own. @param {URL} url */
const placeOf = (url) => url.pathname + (url.pathname === "/" ? url.search : "");
let shownPlace = placeOf(new URL(location.href));

async function draw() {
  const url = new URL(location.href);
  let unreachable = false;
  try {
    const needed = /** @type {Promise<API.Need[]>} */ (get("/needs"));
    [page, needs] = await Promise.all([load(url, needed).catch(problemPage), needed]);
  } catch (error) {
    unreachable = true; // The last page stays displayed.
    console.warn(error);
  }
  follow(page.run);
  document.title = `${needs.length ? `(${needs.length}) ` : ""}${page.title} · Symphony`;
  render(/** @type {Element} */ (document.getElementById("app")), [
    h("a.skip", { href: "#main" }, "Skip to content"),
    topBar(url.pathname),
    h("div", { role: "status" }, unreachable && h("p.away", {}, "The server is away, so this may be out of date. Trying again…")),
    h("main", { id: "main" }, page.body),
  ]);
  // A tab that was chosen keeps the focus. After any other link, reading starts at the top.
  if (!unreachable && placeOf(url) !== shownPlace && !document.activeElement?.closest(".tabs")) {
    document.querySelector("h1")?.focus();
    scrollTo(0, 0);
  }
  if (!unreachable) shownPlace = placeOf(url);
}

/** @param {string} here */
function topBar(here) {
  const current = (/** @type {string} */ href) => ({ href, "aria-current": here === href && "page" });
  return h("header.top", {},
    h("a.brand", { href: "/", "aria-label": "Symphony" }, h("img", { src: "/assets/icon.svg", alt: "" }), h("span", {}, "Symphony")),
    h("nav", { "aria-label": "Main" },
      h("a", current("/"), "Runs"),
      h("a", current("/needs"), "Needs you", h("span", { "aria-live": "polite" }, needs.length > 0 && h("span.count", {}, needs.length)))),
    themeButton(),
    h("a.button.primary", current("/new"), "New run"));
}

addEventListener("popstate", refresh);
addEventListener("click", (event) => {
  const link = /** @type {Element} */ (event.target).closest("a[href^='/']");
  if (link && !(event.metaKey || event.ctrlKey || event.shiftKey || event.altKey)) {
    event.preventDefault();
    go(/** @type {HTMLAnchorElement} */ (link).href);
  }
});
keepCurrent(draw);
