// Opens acceptance/index.html in headless Chromium, and fails unless every line that it prints is "ok".
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";

const profile = mkdtempSync(join(tmpdir(), "calculator-"));
process.on("exit", () => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));

const flags = ["--headless", "--disable-gpu", "--disable-background-networking", "--allow-file-access-from-files", `--user-data-dir=${profile}`];
if (process.getuid() === 0) flags.push("--no-sandbox"); // Chromium's sandbox refuses root.

const page = execFileSync("chromium", [...flags, "--dump-dom", new URL("index.html", import.meta.url).href], { encoding: "utf8", stdio: "pipe" });
const results = page.match(/<pre>([^<]*)</)[1].trim();
console.log(results);
process.exitCode = results.split("\n").every((line) => line.startsWith("ok ")) ? 0 : 1;
