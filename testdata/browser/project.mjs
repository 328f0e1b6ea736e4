// A small repository with a server, for one test. Its agents are shell scripts.
import assert from "node:assert/strict";
import { execFileSync, spawn, spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, writeFileSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { browser, faults, openTab, patience } from "./harness.mjs";
import { linkTo, serve } from "./server.mjs";

after(() => browser.close());

/** `hold NAME` waits until the test calls `release(NAME)`. `free` reports that the turn cost nothing. */
const agent = (dir) => `hold() { until [ -e ${dir}/$1.released ]; do sleep 0.05; done; }
free() { echo '{"usage": {"usd": 0}}' > "$SYMPHONY_REPORT"; }
. ${dir}/script.sh`;

/**
 * Declares a test. `script` is what each agent runs, `settings` are added to the usual ones, and `files` are committed.
 * The test is given the project.
 */
export function scenario(name, { script, settings = {}, files = {} }, body) {
  test(name, async (t) => {
    const dir = mkdtempSync(resolve("project-"));
    const [cwd, shared] = [dir + "/repo", dir + "/shared"];
    const write = (path, text) => (mkdirSync(dirname(path), { recursive: true }), writeFileSync(path, text));
    const git = (...args) => execFileSync("git", args, { cwd, encoding: "utf8" });
    const configure = (more) => write(cwd + "/symphony.yaml", JSON.stringify({
      agents: { default: { command: `sh ${shared}/agent.sh` } }, sandbox: { write: [shared] }, review: false, gates: [], ...settings, ...more,
    }));
    write(shared + "/agent.sh", agent(shared));
    write(shared + "/script.sh", script);
    configure();
    for (const [path, text] of Object.entries(files)) write(`${cwd}/${path}`, text);
    for (const args of [["init", "-q"], ["add", "-A"], ["commit", "-qm", "base"]]) git(...args);

    let token = "open-sesame";
    const listen = (address) => serve(address, { cwd, env: { ...process.env, SYMPHONY_TOKEN: token } });
    let server = await listen("127.0.0.1:0");
    const [tabs, links] = [[], []];
    t.after(async () => {
      await Promise.all(tabs.map((tab) => tab.page.browserContext().close()));
      for (const link of links) link.close();
      await server.stop("SIGTERM");
    });

    async function api(path, body, method = body ? "POST" : "GET") {
      const response = await fetch(`${server.url.origin}/api${path}`, { method, body: JSON.stringify(body), headers: { Authorization: `Bearer ${token}` } });
      const answer = await response.json();
      assert(response.ok, `${method} ${path}: ${answer.error}`);
      return answer;
    }
    await body({
      cwd, shared, git, api, configure,
      symphony: (...args) => spawnSync("symphony", args, { cwd, encoding: "utf8" }),
      start: (...args) => spawn("symphony", args, { cwd, stdio: "ignore", signal: t.signal }).on("error", () => {}), // It ends with the test.
      release: (name) => write(`${shared}/${name}.released`, ""),
      /** Starts the run "r". */
      run: (tasks, options) => api("/runs", { id: "r", plan: JSON.stringify({ goal: "Tidy up", tasks: tasks.map((task) => ({ goal: "Do " + task.id, ...task })) }), ...options }),
      /** Waits until an answer of the API passes a test, and returns it. */
      async until(passes, path = "/runs/r") {
        for (const end = Date.now() + patience; ; await sleep(50)) {
          const answer = await api(path);
          if (passes(answer)) return answer;
          assert(Date.now() < end, `${path} never passes ${passes}:\n${JSON.stringify(answer).slice(0, 4000)}`);
        }
      },
      /** Opens a tab that is signed in, and has a link of its own to the server. */
      async open(path) {
        const link = await linkTo(server.url.port);
        const tab = await openTab(`${link.origin}${path}?token=${token}`);
        links.push(link);
        tabs.push(tab);
        return { ...tab, link, visit: (path) => tab.page.goto(link.origin + path) };
      },
      stop: (signal) => server.stop(signal),
      restart: async (newToken = token) => ((token = newToken), (server = await listen(server.url.host))),
    });
    assert.deepEqual(faults.splice(0), []);
  });
}

/** The states of a run's tasks, by id. */
export const states = (run) => Object.fromEntries(run.tasks.map((task) => [task.id, task.state]));
