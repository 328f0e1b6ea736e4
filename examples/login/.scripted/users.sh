cat >packages/db/src/users.ts <<'EOF'
import { Table } from "./table.js";

const users = new Table<{ salt: string; hash: string }>();

async function hash(password: string, salt: string): Promise<string> {
  const text = new TextEncoder();
  const key = await crypto.subtle.importKey("raw", text.encode(password), "PBKDF2", false, ["deriveBits"]);
  // Few rounds keep the example's tests quick. A real store needs far more.
  const how = { name: "PBKDF2", hash: "SHA-256", salt: text.encode(salt), iterations: 1000 };
  return new Uint8Array(await crypto.subtle.deriveBits(how, key, 256)).join();
}

export async function addUser(email: string, password: string): Promise<void> {
  const salt = crypto.randomUUID();
  users.insert(email, { salt, hash: await hash(password, salt) });
}

export async function checkPassword(email: string, password: string): Promise<boolean> {
  const user = users.find(email);
  return (await hash(password, user?.salt ?? "")) === user?.hash;
}
EOF
echo 'export * from "./users.js";' >>packages/db/src/index.ts
echo 'addUser stores a salted hash, and checkPassword compares with it.'
