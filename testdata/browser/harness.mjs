// Real Chromium, and the few things that the tests do with it.
import assert from "node:assert/strict";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url); // which follows NODE_PATH
export const patience = Number(process.env.PATIENCE ?? 120_000);

export const browser = await require("puppeteer-core").launch({
  executablePath: process.env.CHROMIUM,
  args: [
    "--disable-gpu", "--host-resolver-rules=MAP symphony.test 127.0.0.1",
    ...(process.getuid() === 0 ? ["--no-sandbox", "--no-zygote"] : []), // Its sandbox refuses root.
  ],
  acceptInsecureCerts: true,
  pipe: true,
  timeout: patience,
});

/** What went wrong in any tab: exceptions, breaches of the page's policy, and requests to elsewhere. */
export const faults = [];

/** Opens a tab in a window of its own, so that it stays visible beside the others. */
export async function openTab(url) {
  const page = await (await browser.createBrowserContext()).newPage();
  page.setDefaultTimeout(patience);
  await page.setViewport({ width: 1280, height: 800 });
  await page.emulateMediaFeatures([{ name: "prefers-reduced-motion", value: "reduce" }]);
  page.on("pageerror", (error) => faults.push(error.stack));
  page.on("console", (message) => /Content.Security.Policy|Trusted|TypeError/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => ["127.0.0.1", "symphony.test"].includes(new URL(request.url()).hostname) || faults.push(request.url()));
  if (url) await page.goto(url);

  /** Waits for an element whose text fits. */
  async function see(selector, pattern = /(?:)/) {
    const find = (selector, source) => [...document.querySelectorAll(selector)].find((e) => new RegExp(source, "s").test(e.textContent));
    try {
      return await page.waitForFunction(find, { polling: 50 }, selector, pattern.source);
    } catch {
      const text = await page.evaluate(() => document.body.innerText);
      assert.fail(`no ${selector} fits ${pattern} at ${page.url()}:\n${text.slice(0, 4000)}\n${faults}`);
    }
  }

  /** Presses Tab until the focus is on an element with that text. */
  async function tabTo(pattern) {
    for (let presses = 0; !pattern.test(await page.evaluate(() => document.activeElement.textContent)); presses++) {
      assert(presses < 40, `the keyboard does not reach ${pattern}`);
      await page.keyboard.press("Tab");
    }
  }

  /** Holds the page to axe: to all its rules in the light, and to contrast in the dark too. It must also fit the screen. */
  async function audit() {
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
    await fitsScreen();
  }

  const fitsScreen = async () =>
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth), `${page.url()} is wider than the screen`);

  return {
    page, see, tabTo, audit, fitsScreen,
    click: async (selector, pattern) => (await see(selector, pattern)).click(),
    type: async (selector, text) => (await see(selector)).type(text),
    valueOf: async (selector) => (await see(selector)).evaluate((field) => field.value),
    texts: (selector) => page.$$eval(selector, (all) => all.map((e) => e.textContent)),
  };
}
