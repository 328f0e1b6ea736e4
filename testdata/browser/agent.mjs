// Usage: agent.mjs URL TOKEN TOKENS
// Follows the run "r", whose agent is a real program. It asks a question, and has spent TOKENS by then.
import assert from "node:assert/strict";
import { browser, faults, openTab } from "./harness.mjs";

const [url, token, tokens] = process.argv.slice(2);
const { click, see, type } = await openTab(`${url}/runs/r/tasks/paint?token=${token}`);
await see(".need", /Which colour\?.*GoalPaint the shed/);
await see(".transcript", /I will look at the shed first\./);
await see(".transcript .call", /cat shed\.txt/);
await see(".transcript", /^(?!.*rejected).*ask.*\[stopped\]/);
await see(".heading", new RegExp(`1 attempt.* ${tokens} tokens`));

await type("[name=note]", "Ultramarine");
await click("button", /Answer with the note alone/);
await see(".heading .pill", /done/);
await click(".card .tabs a", /attempt 2/);
await see(".transcript", /The shed is painted\./);
await see(".heading", /2 attempts.* tokens · \$0\.00[1-9]/);
await click(".tabs a", /Diff/);
await see(".added", /ultramarine/);
assert.deepEqual(faults, []);
await browser.close();
