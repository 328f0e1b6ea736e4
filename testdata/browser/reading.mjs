// A page holds still while it is read, and shows a run as it is.
import assert from "node:assert/strict";
import { scenario, states } from "./project.mjs";

const topOf = (handle) => handle.evaluate((element) => element.getBoundingClientRect().top);

scenario("Nothing moves under the pointer", {
  script: `free; hold $SYMPHONY_TASK; echo x > $SYMPHONY_TASK.txt`, settings: { protected: ["c.txt"] },
}, async ({ api, open, release, run }) => {
  await run(["a", "b", "c"].map((id) => ({ id, writes: [id + ".txt"] })));
  const { page, see, texts, type, valueOf } = await open("/runs/r");
  await page.setViewport({ width: 1280, height: 1400 }); // At the top of a page, browsers hold nothing still by themselves.
  await see("tr", /^cworking/);
  await type("[name=amendment]", "Half a thou");
  assert.equal(await page.evaluate(() => scrollY), 0);
  const link = await see("td a", /^a$/);
  await link.hover();
  const top = await topOf(link);
  const assertStill = async () => assert(Math.abs((await topOf(link)) - top) < 2, "the link has moved"); // Pages scroll by whole pixels.

  release("a"); // Its row would sink to the end of the table,
  release("c"); // and a card appears above it.
  await see(".need", /r\/c/);
  await see("tr", /^adone/);
  assert.deepEqual(await texts("td a"), ["a", "b", "c"]);
  await assertStill();
  await api("/runs/r/answer", { verb: "approve", task: "c" });
  await see("tr", /^cdone/);
  await assertStill();
  await page.keyboard.type("ght");
  assert.equal(await valueOf("[name=amendment]"), "Half a thought");

  await page.mouse.move(5, 5);
  await see("tbody", /^bworking/);
});

scenario("A long transcript holds still while it grows", {
  script: `seq -f 'line %g of a long transcript' 12000
    printf '10%%\\r50%%\\r100%%\\n\\033[1mbold\\033(B\\033[m plain\\r\\n'
    hold more; seq -f 'more %g' 3000; hold last; echo the last line; hold end`,
}, async ({ open, release, run }) => {
  await run([{ id: "a" }]);
  const { click, page, see } = await open("/runs/r/tasks/a");
  await see(".heading", /not reported yet/);
  await see(".transcript", /transcript\n100%\nbold plain\n$/);
  await page.reload();
  const box = await see(".transcript", /^Previous part/);
  const selected = () => page.evaluate(() => [getSelection().toString(), Math.round(getSelection().getRangeAt(0).getBoundingClientRect().top)]);
  await box.evaluate((element) => {
    const text = element.querySelector(".lines").firstChild;
    const at = text.data.indexOf("line 11000 ");
    getSelection().setBaseAndExtent(text, at, text, at + 10);
    element.scrollTop += getSelection().getRangeAt(0).getBoundingClientRect().top - element.getBoundingClientRect().top - 50;
  });
  const before = await selected();
  assert.equal(before[0], "line 11000");
  release("more");
  await see(".transcript", /more 3000\n$/);
  assert.deepEqual(await selected(), before);
  await (await see("button", /Previous part/)).evaluate((button) => button.click());
  await see(".transcript", /^line 1 of.*line 12000 of/);
  assert.deepEqual(await selected(), before);
  assert.equal(await box.evaluate((element) => element.textContent.match(/^line /gm).length), 12000);

  // At its end, it follows the agent again.
  await box.evaluate((element) => (getSelection().removeAllRanges(), (element.scrollTop = element.scrollHeight)));
  release("last");
  await see(".transcript", /the last line\n$/);
  assert(await box.evaluate((element) => element.scrollHeight - element.scrollTop - element.clientHeight < 2));
  await click(".tabs a", /Brief/);
  await see(".transcript", /Do a/);
});

scenario("Failed gates, small costs and stopped work show as they are, on a narrow screen too", {
  script: `echo '{"usage": {"inputTokens": 10, "usd": 0.004}}' > "$SYMPHONY_REPORT"
    [ $SYMPHONY_TASK != plan ] || exec echo 'tasks: [{id: a-task-with-quite-a-long-name-for-a-phone, goal: Write}]'
    echo $SYMPHONY_ATTEMPT > a.txt`,
  settings: { gates: [{ name: "test", run: "sleep 0.2; ! grep -x 1 a.txt" }] },
}, async ({ api, open, until }) => {
  await api("/runs", { id: "r", goal: "Write" });
  const { tasks: [{ id }] } = await until((run) => run.state === "done");
  const { audit, click, fitsScreen, page, see, visit } = await open(`/runs/r/tasks/${id}/gates`);
  await see(".card .tabs", /attempt 1.*failed.*attempt 2.*passed/);
  await visit("/runs/r/timeline");
  await see(".span.bad", /gates \(failed\)/);
  await click(".tabs a", /Spend/);
  await see(".card", /By task.*planner \(no task\).*\$0\.004/);

  await page.setViewport({ width: 320, height: 640 });
  for (const path of ["/", "/new", "/runs/r", "/runs/r/review", "/runs/r/timeline", "/runs/r/leases", "/runs/r/logs", `/runs/r/tasks/${id}`, "/runs/r/spend"]) {
    await page.evaluate((path) => (history.pushState(null, "", path), dispatchEvent(new PopStateEvent("popstate"))), path);
    await see(".top:not(.loading)");
    await fitsScreen();
    const hidden = await page.$$eval("td, .number", (all) => all.filter((e) => e.textContent.includes("$") && e.getBoundingClientRect().right > 320).length);
    assert.equal(hidden, 0, `dollars are off the screen at ${path}`);
  }
  await audit();
});

scenario("A task whose process was killed shows as stopped", {
  script: `[ $SYMPHONY_TASK != plan ] || exec echo 'tasks: [{id: a, goal: Write}]'; hold never`,
}, async ({ open, start, until }) => {
  const foreground = start("run", "--id", "r", "Write");
  await until((runs) => runs.length > 0, "/runs");
  const { click, see } = await open("/runs/r");
  await see("a.node", /^aworking/);
  foreground.kill("SIGKILL");
  await see("a.node", /^astopped/);
  await click("a.node");
  await see(".heading", /^← Write.*stopped/);
  await click(".need button", /Resume/);
  await see(".heading .pill", /working/);
});

const long = (n) => `migrate-the-billing-service-to-the-new-ledger-part-${n}`;

scenario("A large graph opens on its work, and can be fitted", { script: `free; case $SYMPHONY_TASK in migrate*) hold never; esac` }, async ({ open, run, until }) => {
  const chain = Array.from({ length: 8 }, (_, i) => ({ id: "step" + i, dependsOn: i ? ["step" + (i - 1)] : [] }));
  await run([
    ...chain,
    ...[1, 2].map((n) => ({ id: long(n), dependsOn: ["step7"], writes: ["ledger"] })),
    ...Array.from({ length: 40 }, (_, i) => ({ id: "later" + i, dependsOn: [long(1)], ...([3, 30].includes(i) && { group: "pair" }) })),
  ]);
  await until((run) => states(run).step7 === "done" && run.tasks.some((task) => task.leaseHolders));
  const { click, page, see } = await open("/runs/r");
  await see("a.node", /working/);
  /** The ids of the nodes that lie wholly inside an element. */
  const inside = (selector) => page.$eval(selector, (box) => [...document.querySelectorAll("a.node")].filter((node) => {
    const [a, b] = [node.getBoundingClientRect(), box.getBoundingClientRect()];
    return a.left >= b.left && a.right <= b.right && a.top >= b.top && a.bottom <= b.bottom;
  }).map((node) => node.querySelector("b").textContent));
  const opening = await inside(".graph");
  assert(opening.includes(long(1)) && !opening.includes("step0"), `it opens on ${opening}`);
  assert.deepEqual(await inside(".group"), ["later3", "later30"]);
  assert.match(await page.$eval("path.lease", (path) => path.getAttribute("d")), /^M[^M]+$/);
  await see("a.node", /part-2.*part-1/);
  assert.equal(await page.$$eval("a.node b", (ids) => ids.filter((id) => id.scrollWidth > id.clientWidth).length), 0);

  await click("button", /^Fit/);
  assert.equal((await inside(".graph")).length, 50);
  const elapsed = await (await see(".tile", /^Time/)).evaluate((tile) => tile.textContent);
  await see(".tile", new RegExp(`^(?!${elapsed})Time`));
  assert.equal((await inside(".graph")).length, 50);
  await click("button", /^\+/);
  assert((await inside(".graph")).length < 50);
  await click("button", /Find the work/);
  assert.deepEqual(await inside(".graph"), opening);
});
