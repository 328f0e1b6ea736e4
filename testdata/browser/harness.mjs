// Real Chromium, and the few things that the tests do with it.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const require = createRequire(import.meta.url); // which follows NODE_PATH
const patience = 120_000;

export const browser = await require("puppeteer-core").launch({
  executablePath: process.env.CHROMIUM,
  args: ["--disable-gpu", ...(process.getuid() === 0 ? ["--no-sandbox", "--no-zygote"] : [])], // Its sandbox refuses root.
  pipe: true,
  timeout: patience,
});
export const [page] = await browser.pages();
page.setDefaultTimeout(patience);
await page.setViewport({ width: 1280, height: 800 });
await page.emulateMediaFeatures([{ name: "prefers-reduced-motion", value: "reduce" }]);

/** What went wrong in the page: exceptions, breaches of its policy, and requests to elsewhere. */
export const faults = [];
page.on("pageerror", (error) => faults.push(error.message));
page.on("console", (message) => /Content.Security.Policy|Trusted|TypeError: (?!Failed to fetch)/i.test(message.text()) && faults.push(message.text()));
page.on("request", (request) => new URL(request.url()).hostname === "127.0.0.1" || faults.push(request.url()));

/** Starts `symphony serve`, and returns once it listens. */
export async function serve(address) {
  const server = spawn("symphony", ["serve", "--listen", address], { stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => server.kill());
  const [line] = await once(createInterface(server.stderr), "line");
  const url = new URL(line.match(/http\S+/)?.[0] ?? assert.fail(line));
  return { url, stop: (signal) => server.kill(signal) && once(server, "exit") };
}

/** Waits for an element whose text fits. */
export async function see(selector, pattern = /(?:)/) {
  const find = (selector, source) => [...document.querySelectorAll(selector)].find((e) => new RegExp(source, "s").test(e.textContent));
  try {
    return await page.waitForFunction(find, { polling: 100 }, selector, pattern.source);
  } catch {
    assert.fail(`no ${selector} fits ${pattern} at ${page.url()}:\n${await page.evaluate(() => document.body.innerText)}\n${faults}`);
  }
}

export const click = async (selector, pattern) => (await see(selector, pattern)).click();

/** Presses Tab until the focus is on an element with that text. */
export async function tabTo(pattern) {
  for (let presses = 0; !pattern.test(await page.evaluate(() => document.activeElement.textContent)); presses++) {
    assert(presses < 40, `the keyboard does not reach ${pattern}`);
    await page.keyboard.press("Tab");
  }
}

/** Holds the page to axe: to all its rules in the light, and to contrast in the dark too. It must also fit the screen. */
export async function audit() {
  if (!(await page.evaluate(() => "axe" in window))) await page.evaluate(require("axe-core").source);
  const found = await page.evaluate(async () => {
    const { style } = document.documentElement;
    const [before, options] = [style.colorScheme, { resultTypes: ["violations"], preload: false }];
    style.colorScheme = "light";
    const light = await axe.run(options);
    style.colorScheme = "dark";
    const dark = await axe.run({ ...options, runOnly: ["color-contrast"] });
    style.colorScheme = before;
    return [...light.violations, ...dark.violations].map((v) => `${v.impact} ${v.id}: ${v.nodes[0].html} ${v.nodes[0].failureSummary}`);
  });
  assert.deepEqual(found, [], page.url());
  assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${page.url()} is wider than the screen`);
}
