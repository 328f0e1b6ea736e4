// Runs the command of launch.json under sandbox-runtime. It stands in for the
// package's own `srt`, which exits with 0 when SIGINT or SIGTERM ends its command.
import { spawn } from "node:child_process";
import { readFileSync } from "node:fs";
import { constants } from "node:os";
import { pathToFileURL } from "node:url";

const { library, settings, command } = JSON.parse(readFileSync("launch.json", "utf8"));

let child;
const exit = (code, signal) => process.exit(code ?? 128 + constants.signals[signal]);
for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => (child ? child.kill(signal) : exit(null, signal)));

try {
  const { SandboxManager } = await import(pathToFileURL(library));
  // initialize() would also start proxies and relays. Commands use Symphony's proxy, on their loopback.
  SandboxManager.updateConfig(settings);
  child = spawn(await SandboxManager.wrapWithSandbox(command), { shell: true, stdio: "inherit" });
  child.on("exit", exit);
} catch (error) {
  console.error(`sandbox-runtime: ${error.message}`);
  process.exit(125);
}
