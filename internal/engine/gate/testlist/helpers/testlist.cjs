// Symphony loads this file into each Node.js process of a gate. In jest, vitest and
// `node --test`, it prints the lines that marked.go reads. Elsewhere it does nothing.
// It keeps to old syntax, since a gate may use any version of Node.js.
"use strict";

const fs = require("fs");
const path = require("path");

/**
 * Runs an action and ignores its errors, since listing tests must never change a verdict.
 * @param {() => void} action
 */
function attempt(action) {
  try {
    action();
  } catch (_) {}
}

/**
 * Prints to standard error, because a gate may read standard output.
 * @param {"test" | "directory"} kind
 * @param {string[]} parts
 */
function print(kind, parts) {
  const line = `##symphony-${kind} ${Buffer.from(parts.join(" > ")).toString("hex", 0, 1000)}\n`;
  for (;;) {
    try {
      return void fs.writeSync(2, line);
    } catch (error) {
      if (/** @type {{code?: string}} */ (error).code !== "EAGAIN") return;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1); // The pipe is full.
    }
  }
}

/**
 * Returns a path relative to its repository, since a cache may replay the output elsewhere.
 * @param {string} file
 */
function inRepository(file) {
  let top = file;
  while (!fs.existsSync(path.join(top, ".git"))) {
    if (top === path.dirname(top)) return file;
    top = path.dirname(top);
  }
  return path.relative(top, file);
}

/** @typedef {{testFilePath: string, testResults: {status: string, ancestorTitles: string[], title: string}[]}} JestFile */

// A reporter on jest's command line would replace the project's own. So this
// wraps addResult, to which jest passes the results of each file.
function watchJest() {
  const Module = /** @type {any} */ (require("module")); // Its _load is not in the published types.
  const load = Module._load;
  Module._load = function (/** @type {string} */ request) {
    const loaded = load.apply(this, arguments);
    if (request !== "@jest/test-result" || typeof loaded.addResult !== "function") return loaded;
    /** @type {(all: unknown, file: JestFile) => unknown} */
    const addResult = (all, file) => {
      attempt(() => {
        const name = inRepository(file.testFilePath);
        for (const test of file.testResults) {
          if (test.status === "passed" || test.status === "failed") print("test", [name, ...test.ancestorTitles, test.title]);
        }
      });
      return loaded.addResult(all, file);
    };
    return Object.create(loaded, { ...Object.getOwnPropertyDescriptors(loaded), addResult: { value: addResult } });
  };
}

/** @typedef {{name: string, filepath: string, tasks?: VitestTask[], result?: {state: string}}} VitestTask */
/** @typedef {{reporters: object[], state: {getFiles(): VitestTask[]}}} Vitest */

/**
 * @param {VitestTask} group
 * @param {string[]} names
 */
function printVitestGroup(group, names) {
  for (const task of group.tasks || []) {
    if (task.tasks) printVitestGroup(task, [...names, task.name]);
    else if (task.result && ["pass", "fail"].includes(task.result.state)) print("test", [...names, task.name]);
  }
}

/**
 * A reporter on vitest's command line would replace the project's own. So this has
 * the first of vitest's built-in reporters that starts add one more.
 * @param {string} home The directory of the vitest package.
 */
function watchVitest(home) {
  let added = false;
  /** @param {Vitest} vitest */
  const addReporter = (vitest) => {
    if (added) return;
    added = true;
    const report = () =>
      attempt(() => vitest.state.getFiles().forEach((file) => printVitestGroup(file, [inRepository(file.filepath)])));
    vitest.reporters = [{ [major < 4 ? "onFinished" : "onTestRunEnd"]: report }, ...vitest.reporters];
  };
  /** @param {{ReportersMap: Record<string, {prototype: {onInit(vitest: Vitest): unknown}}>}} exported */
  const wrapReporters = (exported) => {
    for (const { prototype } of Object.values(exported.ReportersMap)) {
      const onInit = prototype.onInit;
      if (!onInit) continue;
      prototype.onInit = function (vitest) {
        attempt(() => addReporter(vitest));
        return onInit.call(this, vitest);
      };
    }
  };
  const [major, minor] = require(path.join(home, "package.json")).version.split(".").map(Number);
  const entry = major < 4 || (major === 4 && minor === 0) ? "reporters.js" : "node.js";
  const url = require("url").pathToFileURL(path.join(home, "dist", entry)).href;
  // The import ends long before vitest has loaded the same modules and then its configuration.
  process.nextTick(() => import(url).then(wrapReporters).catch(() => {}));
}

// Keeps Symphony's helpers from the runner's workers, and from the programs that tests start.
function hide() {
  process.env.SYMPHONY_IN_TEST = "1";
  const options = (process.env.NODE_OPTIONS || "").replace(/--require ("[^"]*\/testlist\.cjs"|\S*\/testlist\.cjs) ?/g, "");
  if (options) process.env.NODE_OPTIONS = options;
  else delete process.env.NODE_OPTIONS;
}

attempt(() => {
  if (process.env.SYMPHONY_IN_TEST) return;
  if (process.execArgv.includes("--test")) {
    hide();
    // Node's runner names its tests by itself, but it does not say where they are.
    return print("directory", [inRepository(process.cwd())]);
  }
  if (!/jest|vitest|scripts/.test(process.argv[1]) || !require("worker_threads").isMainThread) return;
  const program = fs.realpathSync(process.argv[1]);
  if (/\/(jest(-cli)?\/bin\/jest|(react-scripts|craco(\/dist)?)\/scripts\/test)\.js$/.test(program)) {
    hide();
    watchJest();
  } else if (program.endsWith("/vitest/vitest.mjs")) {
    hide();
    watchVitest(path.dirname(program));
  }
});
