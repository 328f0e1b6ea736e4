// Usage: pages.mjs URL TOKEN
// Pages through 61 runs. The oldest waits for a person, and run-3 cannot be read.
import assert from "node:assert/strict";
import { browser, openTab } from "./harness.mjs";

const { page } = await openTab();

/** Waits for a list of that length, and returns its ids. */
async function listed(length) {
  await page.waitForFunction((n) => document.querySelectorAll(".runs li").length === n, {}, length);
  return page.$$eval(".runs .id", (ids) => ids.map((id) => id.textContent));
}
const links = () => page.$$eval("nav[aria-label=Pages] a", (all) => all.map((a) => a.textContent));

const [url, token] = process.argv.slice(2);
await page.goto(`${url}/?token=${token}`);
const first = await listed(52);
assert.deepEqual([...first.slice(0, 3), first.at(-1)], ["oldest", "run-3", "run-60", "run-11"]);
assert.match(await page.$eval(".runs li:nth-child(2)", (row) => row.textContent), /event 2 is missing.*unreadable/);
assert.deepEqual(await links(), ["Older runs"]);

await page.click("nav[aria-label=Pages] a");
const second = await listed(11);
assert.deepEqual([second[0], second.at(-1)], ["run-10", "oldest"]);
assert.deepEqual(await links(), ["Newest runs"]);

await page.click("nav[aria-label=Pages] a");
await listed(52);
await browser.close();
