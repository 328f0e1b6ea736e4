import { h } from "../dom.js";
import { empty } from "../parts/bits.js";
import { needCard } from "../parts/need.js";

/** @param {API.Need[]} needs @returns {import("../app.js").Page} */
export const needsPage = (needs) => ({
  title: "Needs you",
  body: [h("h1", { tabindex: -1 }, "Needs you"), needs.length ? needs.map(needCard) : h("div.card", {}, empty("Nothing waits for you."))],
});
