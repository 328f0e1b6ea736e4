// Usage: open.mjs URL TOKEN
// Prints the milliseconds from asking for each page of the runs "long" and "wide" until it is painted.
import { browser, openTab } from "./harness.mjs";

const { page, see } = await openTab();
const [url, token] = process.argv.slice(2);
await page.goto(`${url}/?token=${token}`);
await see(".runs li");
for (const [name, path, last] of [
  ["run", "long", "a.node:nth-of-type(1000)"],
  ["task", "long/tasks/t500/tools", ".list li"],
  ["timeline", "long/timeline", ".lane .chain"],
  ["change", "wide/review", ".review:has(.files li:nth-child(500)) .line .is-keyword"],
]) {
  await page.goto(`${url}/runs/${path}`);
  const painted = await page.evaluate(async (selector) => {
    while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now();
  }, last);
  console.log(name, Math.round(painted));
}
await browser.close();
