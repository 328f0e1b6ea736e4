mkdir -p packages/api/test
cat >packages/api/test/login.test.js <<'EOF'
import assert from "node:assert/strict";
import { test } from "node:test";
import { loginPath } from "@shop/contract";
import { addUser } from "@shop/db";
import { handle } from "../dist/index.js";

await addUser("ada@example.com", "analytical");

for (const [name, body, status] of [
  ["the right password", { email: "ada@example.com", password: "analytical" }, 200],
  ["a wrong password", { email: "ada@example.com", password: "difference" }, 401],
  ["an unknown user", { email: "bob@example.com", password: "analytical" }, 401],
  ["no credentials", null, 401],
]) {
  test(`${name} gets ${status}`, async () => {
    const response = await handle(new Request(`http://shop.test${loginPath}`, { method: "POST", body: JSON.stringify(body) }));
    assert.equal(response.status, status);
  });
}
EOF
echo 'Four cases, written from the contract.'
