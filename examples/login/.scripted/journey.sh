mkdir -p packages/web/test
cat >packages/web/test/login.test.js <<'EOF'
import assert from "node:assert/strict";
import { test } from "node:test";
import { handle } from "@shop/api";
import { addUser, findSession } from "@shop/db";
import { Client, submitLogin } from "../dist/index.js";

await addUser("ada@example.com", "analytical");

function form(password) {
  const data = new FormData();
  data.set("email", "ada@example.com");
  data.set("password", password);
  return data;
}

test("logging in gives the client a live session", async () => {
  const client = new Client("http://shop.test", handle);
  assert.equal(await submitLogin(client, form("analytical")), "Welcome, ada@example.com");
  assert.equal(findSession(client.token)?.email, "ada@example.com");
});

test("a wrong password shows why, and gives no session", async () => {
  const client = new Client("http://shop.test", handle);
  assert.equal(await submitLogin(client, form("difference")), "Wrong email or password");
  assert.equal(client.token, undefined);
});
EOF
echo 'Two journeys through the real client, API and tables.'
