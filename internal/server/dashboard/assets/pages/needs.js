import { h } from "../dom.js";
import { empty } from "../parts/bits.js";
import { needList } from "../parts/needs.js";

/** @param {API.Need[]} needs @returns {import("../app.js").Page} */
export const needsPage = (needs) => ({
  title: "Needs you",
  body: [h("h1", { tabindex: -1 }, "Needs you"), needList(needs), needs.length === 0 && h("div.card", {}, empty("Nothing waits for you."))],
});
