// A person's day at the dashboard. It begins in the demo's repository, whose agents are scripted.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { browser, faults, openTab } from "./harness.mjs";
import { serve } from "./server.mjs";

const { audit, click, page, see, tabTo } = await openTab();
process.env.SYMPHONY_TOKEN = "open-sesame";
let server = await serve("127.0.0.1:0");
const { origin, host } = server.url;
let streams = 0;
page.on("response", (response) => (streams += response.headers()["content-type"] === "text/event-stream"));
const task = (id, state) => see("a.node", new RegExp(`^${id}${state}`));

// A shared link asks for the token, and then leads where it pointed.
assert.equal((await page.goto(origin + "/new")).status(), 401);
await audit();
await page.type("[name=token]", "open-sesame\n");
await see("h1", /New run/);
assert.equal(await page.evaluate(() => document.cookie), "");

// A mistake is explained, and costs nothing that was typed.
await page.type("[name=goal]", "Implement user login");
await click("summary", /More/);
await page.type("[name=id]", "a/b");
await click("button", /Start/);
await see("[role=alert]", /an id/);
await audit();
await page.click("[name=id]", { count: 3 });
await page.type("[name=id]", "login\n");

// The plan is edited, so that the last task needs a person, and then approved.
await (await see("textarea[name=plan]", /id: e2e/)).evaluate((plan) => {
  plan.value += plan.value.match(/^ *- /m)[0].replace("-", " ") + "acceptance: [{manual: Sign in once by hand}]\n";
});
await task("e2e", "pending");
await audit();
await click("button", /Approve the plan/);

// The run is followed live, through a server that is killed and started again.
await page.evaluate(() => (window.neverReloaded = true));
await task("web", "working");
await see(".feed li", /web sent back/);
await server.stop("SIGKILL");
await see("[role=status]", /server is away/);
assert(streams > 0, "the page opened no stream");
streams = 0;
server = await serve(host);
await see("[role=status]", /^$/);
await task("web", "done");
assert(streams > 0, "the page did not open its stream again");

// The escalation is in the one queue, with its evidence, and is answered by keyboard.
await see("nav a", /Needs you1/);
await click("nav a", /Needs you/);
await see("h1:focus", /Needs you/);
await see(".need", /e2e.*check by hand: Sign in once by hand/);
await tabTo(/^Its change to/);
await page.keyboard.press("Enter");
await see(".need .added", /func Test/);
await audit();
await tabTo(/^Approve$/);
await page.keyboard.press("Enter");
await see("main", /Nothing waits for you/);
await page.goBack();
await see(".heading .pill", /done/);
await see(".card", /Findings.*Nothing limits how often a password/);
assert(await page.evaluate(() => window.neverReloaded));
assert.equal(execFileSync("git", ["rev-list", "--count", "main..symphony/login"], { encoding: "utf8" }), "5\n");

async function visit(tabs) {
  for (const [name, shows, audited] of tabs) {
    await click(".tabs a", new RegExp(`^${name}`));
    await see(".tabs [aria-current]", new RegExp(`^${name}`));
    await see("main", shows);
    if (audited) await audit();
  }
}
await visit([
  ["Timeline", /waits for dependency.*attempt 2 after.*Against one agent.*Deciding chain.*e2eattempt 1/, true],
  ["Leases", /not held.*cmd\/pinboard.*auth\/auth\.gov1\w+contract/, true],
  ["Spend", /of 5M.*By role.*frontend.*Rework/, true],
  ["Plan and logs", /planner, round 1.*manual: Sign in once by hand/],
  ["Overview", /Done5 of 5/, true],
]);
await click("a.node", /^web/);
await visit([
  ["Brief", /Add a login page.*store\.User undefined/],
  ["Tool calls", /list_tasks/],
  ["Diff", /web\/login\.go.*\+package web/],
  ["Gates", /go-test: (passed|cached)/, true],
  ["Findings", /Sent back.*store\.User undefined/],
]);

// From here on it is a phone. The next run has agents that clash, and whose every word is markup.
await page.setViewport({ width: 375, height: 720 });
const markup = `<img src=x onerror=alert(1)><script>alert(2)</script><b id=bold>`;
page.on("dialog", (dialog) => (dialog.type() === "confirm" ? dialog.accept() : faults.push(dialog.message())));
writeFileSync("../agent.sh", `printf '\\033[31mred\\033[0m \\342\\200\\256 %s\\n' '${markup}'
  echo "$SYMPHONY_TASK ${markup}" >> go.work
  exec sleep 600`);
writeFileSync("symphony.yaml", `{agents: {default: {command: sh ${process.cwd()}/../agent.sh}}, gates: [], setup: [], review: false, arbiter: {every: 300ms, onClash: ask}}`);
await page.evaluate((body) => fetch("/api/runs", { method: "POST", body }), JSON.stringify({
  id: "markup", goal: markup, plan: JSON.stringify({ tasks: [{ id: "one", goal: markup }, { id: "two", goal: markup }] }),
}));
const literally = (text) => new RegExp(text.replace(/[()+]/g, "\\$&"));
async function showsAsText(selector, text) {
  await see(selector, literally(text));
  assert.equal(await page.$("main :is(img, script, #bold)"), null);
}
await click("nav a", /^Runs/);
await see(".runs li", /1 for you/);
await audit();
await click(".runs a", /onerror/);
await showsAsText("h1", markup);
await showsAsText(".sides .added", `+one ${markup}`);
await showsAsText(".sides .added", `+two ${markup}`);
await audit();
await page.goto(origin + "/runs/markup/tasks/one");
await showsAsText(".block", `red \ufffd ${markup}`);
await audit();
await page.goto(origin + "/runs/markup/mail");
await (await see("[name=text]")).type(markup);
await click("button", /Send/);
await showsAsText(".list", markup);
await click("button", /Cancel run/);
await see(".heading .pill", /cancelled/);

// An agent reaches its limit after a task that it reported no cost for. It tries again when the person says so.
const resets = Math.floor(Date.now() / 1000) + 2 * 86400;
writeFileSync("../agent.sh", `[ "$SYMPHONY_TASK $SYMPHONY_ATTEMPT" != "second 1" ] || { echo 'Claude AI usage limit reached|${resets} ${markup}'; exit 1; }
  echo Done`);
await page.evaluate((body) => fetch("/api/runs", { method: "POST", body }), JSON.stringify({
  id: "limit", plan: "tasks: [{id: first, goal: Answer}, {id: second, goal: Answer, dependsOn: [first]}]",
}));
await page.goto(origin + "/runs/limit");
await see(".pause", /Agent default is paused, because it has reached a usage limit.*The limit resets on \w+/);
assert.equal(await page.$eval(".pause time", (time) => Date.parse(time.dateTime)), resets * 1000);
await showsAsText(".pause .block", markup);
await see(".tile", /Tokens.*\dK? estimated/);
await see("td", /tokens \(estimated\)/);
await audit();
await click("button", /Try now/);
await see(".heading .pill", /done/);
assert.equal(await page.$(".pause"), null);

// The finished run is amended, and the change to its plan is approved.
writeFileSync("../agent.sh", `[ "$SYMPHONY_TASK" != plan ] || exec echo 'tasks: [{id: third, goal: Answer again}]'
  echo Done`);
await (await see("[name=amendment]")).type(markup);
await page.click("[name=confirm]");
await click("button", /Amend/);
await see(".need", /amended plan waits for approval.*add third/);
await audit();
await click("button", /Apply the change/);
await see(".card", /Amendments.*applied.*Addedthird/);
await showsAsText("ol.list", markup);
await see(".heading .pill", /done/);

// A taken task says how to hand it in, and offers no answer.
await page.evaluate(() => fetch("/api/runs/markup/resume", { method: "POST" }).then(() => fetch("/api/runs/markup/tasks/one/take", { method: "POST" })));
await page.goto(origin + "/runs/markup/tasks/one");
await see(".need", /taken.*The work is in .*symphony submit markup one/);
assert.equal(await page.$(".need button"), null);
await audit();

// The theme is remembered, and a link that has the token does not keep it.
const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const light = await background();
await page.click("[aria-label^=Switch]");
await page.browserContext().deleteCookie(...(await page.browserContext().cookies()));
await page.goto(origin + "/runs/nothing?token=open-sesame&all");
await see("main", /there is no run "nothing"/);
assert.equal(page.url(), origin + "/runs/nothing?all=");
assert.notEqual(await background(), light);

assert.deepEqual(faults, []);
await Promise.all([server.stop("SIGTERM"), browser.close()]);
