cat >packages/db/src/sessions.ts <<'EOF'
import { Table } from "./table.js";

export interface Session {
  token: string;
  email: string;
  expiresAt: number;
}

const sessions = new Table<Session>();
const hour = 60 * 60 * 1000;

export function openSession(email: string): Session {
  const token = crypto.randomUUID();
  return sessions.insert(token, { token, email, expiresAt: Date.now() + hour });
}

export function findSession(token: string): Session | undefined {
  const session = sessions.find(token);
  return session && session.expiresAt > Date.now() ? session : undefined;
}
EOF
replace packages/db/src/index.ts '.*table.js.*' 'export * from "./sessions.js";\
&'
echo 'openSession starts a session of one hour, and findSession finds it by its token.'
