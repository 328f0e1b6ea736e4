// A person reviews a task's change and the whole run's, and comments on them.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { scenario, states } from "./project.mjs";

const auth = `package zz\n\n${Array.from({ length: 30 }, (_, i) => `// Rule ${i}.\n`).join("")}func Allowed() bool { return false }\n`;

scenario("Every file of a change can be read, with its findings and comments", {
  files: { "zz/auth.go": auth },
  settings: { review: true },
  script: `free; cat > "$(dirname $0)/$SYMPHONY_TASK.$SYMPHONY_ROLE.$SYMPHONY_ATTEMPT.brief"
    case $SYMPHONY_ROLE.$SYMPHONY_TASK in
    planner.*) echo 'tasks: [{id: a, goal: Do a}, {id: b, goal: Do b}, {id: c, goal: Rename it}]';;
    developer.a) seq -f 'row %g of a table that is far too large to read' 7000 > data.txt
      sed -i 's/return false/return true/' zz/auth.go; printf 'x\\033[8mhidden\\0\\n' > "$(printf 'zz/odd\\033]a\\007.txt')";;
    developer.b) echo b > b.txt; hold b;;
    developer.*) echo c > c.txt;;
    *.a) hold review; echo '{"findings": [
      {"severity": "minor", "file": "zz/auth.go", "line": 33, "message": "Everyone is allowed now"},
      {"severity": "minor", "file": "zz/auth.go", "line": 4, "message": "This rule is out of date"}]}';;
    *) echo '{"findings": []}';;
    esac`,
}, async ({ api, open, release, run, shared, until }) => {
  await run([{ id: "a", writes: ["data.txt", "zz"] }, { id: "b", dependsOn: ["a"], writes: ["b.txt"] }]);
  await until((run) => states(run).b === "working");
  const { audit, click, page, see, texts, type, valueOf, visit } = await open("/runs/r/review");
  await click("summary", /lacks the work of 2 tasks/);
  await see("tr", /^bworkingahead/);
  await see("main", /Nothing has landed yet/);
  await click("td a", /^b$/);
  await see(".summary", /1 file.*not landed.*ahead.*ofa/);

  // A comment goes to the agent, which is told the line apart from the person's words.
  await click(".added .numbers");
  await page.keyboard.type("Say more here");
  await click("button", /Send to the agent/);
  await see(".remark", /gone to the agent of b.*Say more here/);
  const [mail] = (await api("/runs/r/mail")).filter((m) => m.text.includes("Say more"));
  assert.equal(mail.text, "Say more here");
  assert.match(mail.about, /b\.txt/);

  release("review");
  const { tasks: [{ commit }] } = await until((run) => states(run).a === "done");
  await visit("/runs/r/tasks/a/diff");
  await see(".summary", new RegExp(`3 files\\+7001 −1landedas ${commit.slice(0, 8)}`));
  assert.deepEqual(await texts(".files li"), ["Adata.txt+7000 −0", "Mzz/auth.go ●+1 −1", "Azz/odd␛]a␇.txtbinary"]);
  await see(".added .is-keyword", /^func$/);
  await click("button", /Show it as text/);
  await see(".added", /x␛\[8mhidden␀/);
  await see(".added + .remark", /Everyone is allowed now/);
  await see(".file > .remark", /zz\/auth\.go:4.*out of date/);
  await audit();
  await click("button", /Show the whole file/);
  assert.match(await (await see(".context + .remark", /out of date/)).evaluate((remark) => remark.previousSibling.textContent), /Rule 1\./);

  // The large file is folded, and is loaded in parts once it is unfolded.
  assert.deepEqual(await texts(".file:not([open]) .line"), []);
  await click(".files button", /data\.txt/);
  await see(".added", /row 1 of/);
  assert(!(await texts(".file:first-of-type .added")).some((text) => text.includes("row 7000 ")));
  await click("button", /Show more/);
  await see(".added", /row 2500 of/);
  const isInView = async (pattern) => (await see(".added", pattern)).isIntersectingViewport();
  assert(await isInView(/row 2001 of/));
  await page.$eval(".back", (link) => link.click());
  await see("a.node");
  await page.goBack();
  assert(await isInView(/row 2001 of/));

  // The run's change holds still while more lands. A comment on it becomes an amendment.
  await visit("/runs/r/review");
  await see(".summary", /^3 files/);
  await see("main", /symphony take r TASK.*symphony preview r.*symphony merge r/);
  await click(".removed .numbers");
  await type(".remark [name=text]", "Put this back");
  release("b");
  await until((run) => run.state === "done");
  await see(".summary", /^3 files.*Show the newer change/);
  await click("button", /Show the newer change/);
  await see(".summary", /^4 files/);
  assert.equal(await valueOf(".remark [name=text]"), "Put this back");
  await click(".remark button", /Amend the run/);
  await see(".card", /Amendments.*applied.*zz\/auth\.go.*return false.*Put this back.*Addedc/);
  const brief = readFileSync(`${shared}/plan.planner.1.brief`, "utf8");
  for (const pattern of [/Put this back/, /zz\/auth\.go/, /return false/]) assert.match(brief, pattern);
});
