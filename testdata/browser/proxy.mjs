// Usage: proxy.mjs URL TOKEN
// Signs in through a TLS proxy at URL, and then starts and follows a run.
import assert from "node:assert/strict";
import { browser, faults, openTab } from "./harness.mjs";

const [url, token] = process.argv.slice(2);
const { click, page, see, type } = await openTab(url + "/new");
const streamed = page.waitForResponse((response) => response.headers()["content-type"] === "text/event-stream");
assert.equal(await page.$("[role=alert]"), null);
await Promise.all([page.waitForNavigation(), type("[name=token]", "guess\n")]);
await see("[role=alert]", /token is wrong/);
await Promise.all([page.waitForNavigation(), type("[name=token]", token + "\n")]);
assert.equal(page.url(), url + "/new");
assert.deepEqual((await page.browserContext().cookies()).map(({ secure, httpOnly }) => ({ secure, httpOnly })), [{ secure: true, httpOnly: true }]);

await type("[name=goal]", "Wait");
await click("button", /Start/);
await see(".heading .pill", /planning/);
assert.equal((await streamed).status(), 200);
page.on("dialog", (dialog) => dialog.accept());
await click("button", /Cancel run/);
await see(".heading .pill", /cancelled/);
assert.deepEqual(faults, []);
await browser.close();
