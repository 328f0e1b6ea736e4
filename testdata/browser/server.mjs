// The real server, and a link to it that a test can slow down or cut.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, request } from "node:http";
import { createInterface } from "node:readline";

/** Starts `symphony serve`, and returns once it listens. */
export async function serve(address, options = {}) {
  const server = spawn("symphony", ["serve", "--listen", address], { ...options, stdio: ["ignore", "ignore", "pipe"] });
  const [exited, end] = [once(server, "exit"), () => server.kill()];
  process.on("exit", end);
  exited.then(() => process.off("exit", end));
  const [line] = await once(createInterface(server.stderr), "line");
  const url = new URL(line.match(/http\S+/)?.[0] ?? assert.fail(line));
  return { url, stop: (signal) => (server.kill(signal), exited) };
}

/** A proxy in front of a server. Like a real proxy, it answers 502 while the server is away. */
export async function linkTo(port) {
  let held, losing;
  const proxy = createServer((incoming, outgoing) => {
    const upstream = request({ port, host: "127.0.0.1", method: incoming.method, path: incoming.url, headers: incoming.headers, agent: false }, async (answer) => {
      answer.on("error", () => outgoing.destroy());
      if (losing && incoming.method === "POST") return (losing = false), outgoing.writeHead(504).end("<h1>Gateway timeout</h1>");
      if (held?.method === incoming.method) await held.released;
      answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers));
    });
    upstream.on("error", () => (outgoing.headersSent ? outgoing.destroy() : outgoing.writeHead(502).end("<h1>Bad gateway</h1>")));
    outgoing.on("close", () => upstream.destroy());
    incoming.pipe(upstream);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${proxy.address().port}`,
    /** Delays the answers to requests of one method, until the returned function is called. */
    hold(method) {
      let release;
      held = { method, released: new Promise((resolve) => (release = resolve)) };
      return release;
    },
    /** The next POST is carried out, and its answer is lost. */
    loseNextAnswer: () => (losing = true),
    close: () => proxy.close().closeAllConnections(),
  };
}
