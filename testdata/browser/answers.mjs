// An action does what was clicked, to the thing that was shown, and says how it went.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { scenario, states } from "./project.mjs";

const writesItsFile = `free; echo "$SYMPHONY_TASK" > "$SYMPHONY_TASK.txt"; echo "I wrote $SYMPHONY_TASK.txt"`;
const guarded = { script: writesItsFile, settings: { protected: ["*.txt"] } };
const kinds = (run) => run.needs.map((need) => need.kind).sort().join();

scenario("An answer about a red base leaves the plan waiting", {
  script: `free; [ "$SYMPHONY_TASK" != plan ] || exec echo 'tasks: [{id: a, goal: Write}]'; echo a > a.txt`,
  settings: { gates: [{ name: "test", run: "seq 200; echo 'main_test.go:7: error: wanted 2'; seq 3; exit 1" }] },
}, async ({ api, open, until }) => {
  await api("/runs", { id: "r", goal: "Write", confirm: true });
  await until((run) => kinds(run) === "plan,red-base");
  const { click, see } = await open("/runs/r");
  await see(".need .failures", /main_test\.go:7: error: wanted 2/);
  await click("button", /Plan again/);
  await see(".outcome", /Plan again/);
  assert.notEqual((await api("/runs/r")).state, "cancelled");
  await click("button", /Go on with red gates/);
  const run = await until((run) => kinds(run) === "plan" && !run.live);
  assert.equal(run.tasks[0].attempts, 0);
});

scenario("A double click approves one change, and an answer from a second tab is refused", guarded, async ({ api, git, open, run, until }) => {
  await run(["a", "b", "c"].map((id) => ({ id, writes: [id + ".txt"] })));
  await until((run) => run.needs.length === 3);
  const [first, second] = [await open("/needs"), await open("/needs")];
  await first.see(".need", /r\/a.*GoalDo a.*The agent saidI wrote a\.txt/);
  await second.see(".need", /r\/b/);
  const release = second.link.hold("GET");

  const { x, y } = await (await first.see("button", /^Approve/)).clickablePoint();
  await first.page.mouse.click(x, y);
  await sleep(250);
  await first.page.mouse.click(x, y);
  await until((run) => states(run).a === "done");
  await first.see("nav .count", /^2$/);
  await first.page.mouse.click(x, y); // The card is still under the pointer, however long the run has moved on.
  assert.match(await first.page.evaluate((x, y) => document.elementFromPoint(x, y).closest("section").textContent, x, y), /^answeredr\/a/);
  await first.audit();
  assert.deepEqual(states(await api("/runs/r")), { a: "done", b: "escalated", c: "escalated" });

  await second.click("button", /Send back/);
  await second.see("[role=alert]", /r \/ a.*“Send back” was refused/);
  release();
  await second.click(".closed button", /^Dismiss$/);
  await second.click("nav a", /^Runs/);
  await second.see("h1", /Runs/);
  await second.see("[role=alert]", /“Send back” was refused/);
  assert.equal(git("show", "symphony/r:a.txt"), "a\n");

  // Giving up a task is confirmed first.
  await first.click("nav a", /^Runs/);
  await first.click("nav a", /^Needs/);
  const asked = new Promise((resolve) => first.page.once("dialog", (dialog) => dialog.dismiss().then(() => resolve(dialog.message()))));
  await first.type(".need [name=note]", "Keep this");
  await first.click(".need button", /^Skip/);
  assert.match(await asked, /Skip the task b\?/);
  assert.equal(await first.valueOf(".need [name=note]"), "Keep this");
  assert.equal(states(await api("/runs/r")).b, "escalated");
});

scenario("Words answer only the question that was shown, and mail answers none", {
  script: `free; [ $SYMPHONY_ATTEMPT = 3 ] || symphony tool ask '{"question": "Question '$SYMPHONY_ATTEMPT'?"}'`,
}, async ({ api, open, run, symphony, until }) => {
  await run([{ id: "a" }]);
  const { click, link, see, texts, type, valueOf } = await open("/runs/r/tasks/a");
  await see(".need", /Question 1/);
  await type("[name=text]", "Use tabs");
  await click("button", /^Send$/);
  await see(".outcome", /gone to the agent of a/);
  const { needs: [need] } = await api("/runs/r");
  assert.match(need.text, /Question 1/);

  await type("[name=note]", "The blue one");
  const release = link.hold("GET");
  await api("/runs/r/answer", { verb: "reject", need: need.id });
  await until((run) => run.needs[0]?.text.includes("Question 2"));
  await click("button", /Answer with the note alone/);
  await see("[role=alert]", /was refused/);
  release();
  await see(".need", /has changed.*Question 2/);
  assert.equal(await valueOf(".closed [name=note]"), "The blue one");
  assert.equal((await texts(".closed")).length, 1);

  await type(".need [name=note]", "The red one");
  await click(".need button", /Answer with the note alone/);
  await until((run) => run.state === "done");
  const answers = symphony("events", "r", "--json").stdout.trim().split("\n").map(JSON.parse).filter((e) => e.type === "person.answered");
  assert.deepEqual(answers.map((e) => [e.data.verb, e.data.question.text]), [["reject", "Question 1?"], ["reply", "Question 2?"]]);
});

scenario("Mail to a task that has landed meanwhile is refused", { script: `hold $SYMPHONY_TASK; ${writesItsFile}` }, async ({ api, open, release, run }) => {
  await run([{ id: "a" }, { id: "b" }]);
  const { click, page, see, type, valueOf } = await open("/runs/r/mail");
  await see("option", /^b/);
  await page.select("[name=to]", "b");
  await type("[name=text]", "Only for b");
  release("b");
  await see("option", /^b \(has ended\)/);
  await page.reload();
  await see("option", /^b \(has ended\)/);
  await click("button", /^Send$/);
  await see("[role=alert]", /refused.*b is done/);
  assert.equal(await valueOf("[name=text]"), "Only for b");
  assert.deepEqual(await api("/runs/r/mail"), []);
});

scenario("The form for a new run starts exactly one new run", {
  script: `[ "$SYMPHONY_TASK" != plan ] || exec echo 'tasks: [{id: a, goal: Write}]'; ${writesItsFile}`,
}, async ({ api, open, run, until }) => {
  await run([{ id: "a" }]);
  const { seq } = await until((run) => run.state === "done");
  const { click, link, page, see, type } = await open("/new");
  await click("summary", /More/);
  await type("[name=id]", "r");
  await type("[name=plan]", "tasks: [{id: unapproved, goal: Land}]");
  await click("button", /Start/);
  assert.doesNotMatch(await (await see("[role=alert]", /was refused/)).evaluate((e) => e.textContent), /--\w/);
  assert.equal((await api("/runs/r")).seq, seq);

  await page.click("[name=id]", { count: 3 });
  await page.keyboard.press("Backspace");
  link.loseNextAnswer();
  await click("button", /Start/);
  await see("[role=alert]", /did not answer/);
  await page.reload();
  await see("details[open]");
  await click("button", /Start/);
  await see(".need", /plan waits for approval/);
  assert.equal((await api("/runs")).length, 2);
});

scenario("Edits to a plan are kept until they are approved", {
  script: `free; [ "$SYMPHONY_TASK" != plan ] || exec echo 'tasks: [{id: a, goal: First}, {id: b, goal: Second}]'; echo Done`,
}, async ({ api, open, until }) => {
  await api("/runs", { id: "r", goal: "The old goal", confirm: true });
  const [mine, other] = [await open("/runs/r"), await open("/needs")];
  const edited = "goal: The new goal\ntasks:\n  - {id: b, goal: Second}\n  - {id: a, goal: First}\n";
  async function write({ page, see }, text) {
    await (await see(".need [name=plan]")).evaluate((editor) => (editor.focus(), editor.select()));
    await page.keyboard.sendCharacter(text);
  }
  await write(mine, edited);
  await mine.click("nav a", /^Runs/);
  await mine.see("h1", /Runs/);
  await mine.page.goBack();
  assert.equal(await mine.valueOf(".need [name=plan]"), edited);

  await write(other, "tasks: [{id: elsewhere, goal: Saved in another tab}]");
  await other.click("button", /Save edits/);
  await other.see(".outcome", /saved, and still waits/);
  await mine.see(".need [name=plan]", /elsewhere/);
  assert.equal(await mine.valueOf(".closed [name=plan]"), edited);
  await mine.click(".closed button", /Approve the plan/);
  await mine.see("[role=alert]", /was refused/);
  await mine.click("[role=alert] button");

  await mine.click("button", /Use this in place/);
  await mine.click(".need button", /Plan again/);
  await mine.see(".need [name=plan]", /First/);
  await mine.click(".need button", /Use this in place/);
  await mine.click(".need button", /Approve the plan/);
  const run = await until((run) => run.state === "done");
  assert.deepEqual([run.goal, ...run.tasks.map((task) => task.id)], ["The new goal", "b", "a"]);
});

scenario("A run that has been answered and cannot go on says so", guarded, async ({ configure, cwd, open, run, symphony, until }) => {
  await run([{ id: "a" }]);
  await until((run) => run.state === "escalated");
  const { click, see, visit } = await open("/needs");
  writeFileSync(cwd + "/symphony.yaml", "parallell: 2\n");
  await click(".need button", /^Approve/);
  await see(".need", /r.*parallell/);
  configure();
  await until((run) => run.state === "done");

  writeFileSync(cwd + "/../plan.yaml", "tasks: [{id: b, goal: Write}]");
  assert.equal(symphony("run", "--id", "typed", "--plan", "../plan.yaml").status, 3);
  assert.equal(symphony("approve", "typed", "b").status, 0);
  await visit("/runs/typed");
  await see(".heading button", /Resume run/);
  await click(".need button", /^Resume/);
  await see(".heading .pill", /done/);
});

scenario("An action that cannot work says why", {
  script: `echo '{"usage": {"usd": 0.004}}' > "$SYMPHONY_REPORT"`, settings: { budget: { usd: 0.001 } },
}, async ({ configure, open, restart, run, stop, until }) => {
  await run([{ id: "a" }, { id: "b", dependsOn: ["a"] }]);
  await until((run) => run.state === "paused");
  const { click, link, page, see, type, valueOf } = await open("/runs/r");
  await see(".tile", /Money\$0\.004of \$0\.001/);
  await click(".need button", /Resume/);
  await see("[role=alert]", /“Resume” was refused.*budget/);

  // What is typed during a slow action is not cleared with what was sent.
  await click(".tabs a", /Mail/);
  const release = link.hold("POST");
  await type("[name=text]", "First");
  await click("button", /^Send$/);
  await see(".outcome", /“Send” waits for the server/);
  await type("[name=text]", "Second");
  release();
  await see(".outcome", /gone to the agent/);
  const typed = await valueOf("[name=text]");
  assert.match(typed, /Second/);

  await stop("SIGKILL");
  await see("[role=status]", /server is away/);
  await click("button", /^Send$/);
  await see("[role=alert]", /did not answer, so “Send” may not have been carried out/);

  configure({ budget: { usd: 1 } });
  await restart("another-token");
  await see("[role=status]", /signed out/);
  await Promise.all([page.waitForNavigation(), click("button", /Sign in/)]);
  await see("[role=alert]", /token has changed/);
  await Promise.all([page.waitForNavigation(), type("[name=token]", "open-sesame\n")]);
  await see("[role=alert]", /token is wrong/);
  await Promise.all([page.waitForNavigation(), type("[name=token]", "another-token\n")]);
  assert.equal(await valueOf("[name=text]"), typed);
  await click("button", /Resume run/);
  await see(".heading .pill", /done/);
});

scenario("A cancelled task stays cancelled when the run resumes by itself", guarded, async ({ api, git, open, run, until }) => {
  await run(["a", "b"].map((id) => ({ id, writes: [id + ".txt"] })));
  await until((run) => run.state === "escalated");
  const { click, page, see } = await open("/runs/r/tasks/a");
  page.on("dialog", (dialog) => dialog.accept());
  await click("button", /Cancel task/);
  await see(".heading .pill", /cancelled/);
  await api("/runs/r/answer", { verb: "approve", task: "b" });
  assert.deepEqual(states(await until((run) => run.state === "cancelled")), { a: "cancelled", b: "done" });
  assert.equal(git("diff", "--name-only", "main", "symphony/r"), "b.txt\n");
});

scenario("Approval is of the plan or the diff that is on the page", {
  script: `free; echo "attempt $SYMPHONY_ATTEMPT" > a.txt`, settings: { protected: ["*.txt"] },
}, async ({ api, open, run, until }) => {
  const goal = "Write \u05e9\u05dc\u05d5\u05dd\u200f."; // It has a right-to-left mark, which the page shows as \ufffd elsewhere.
  await run([{ id: "a", goal }], { confirm: true });
  await run([{ id: "a" }], { id: "other", confirm: true });
  const { click, page, see, texts, visit } = await open("/needs");
  await see(".need", /other/);
  await page.$eval("[name=plan]", (editor) => editor.setRangeText("assessment: Easy\n", 0, 0));
  await click("button", /Save edits/);
  await see(".need [name=plan]", /Easy/);
  assert.deepEqual(await texts(".question .state a"), ["r", "other"]);
  await click("button", /Approve the plan/);
  assert.equal((await until((run) => run.needs[0]?.task === "a")).tasks[0].goal, goal);

  await visit("/runs/r/tasks/a/diff");
  await see(".added", /attempt 1/);
  await click("button", /Send back/);
  await see(".summary", /out of date/);
  await click(".need button", /^Approve/);
  await see("[role=alert]", /diff on this page is out of date/);
  assert.equal(states(await api("/runs/r")).a, "escalated");
  await click("[role=alert] button");
  await click("button", /Show the newer change/);
  await see(".added", /attempt 2/);
  await click(".need button", /^Approve/);
  await until((run) => run.state === "done");
});
