# The prompt of a further attempt shows how the contract has changed.
if [ "$SYMPHONY_ATTEMPT" -gt 1 ] && told '+  session: {'; then
	replace packages/web/src/login.ts 'reply\.token' 'reply.session.token'
	echo 'The form now takes its token from the session in LoginReply.'
	exit
fi

cat >packages/web/src/login.ts <<'EOF'
import { loginPath, type LoginReply, type LoginRequest } from "@shop/contract";
import type { Client } from "./client.js";

/** Logs the client in, and returns the text to show beneath the form. */
export async function submitLogin(client: Client, form: FormData): Promise<string> {
  const request: LoginRequest = { email: String(form.get("email")), password: String(form.get("password")) };
  try {
    const reply = await client.post<LoginReply>(loginPath, request);
    client.token = reply.token;
    return `Welcome, ${request.email}`;
  } catch (error) {
    return (error as Error).message;
  }
}
EOF
printf 'export * from "./%s.js";\n' client login >packages/web/src/index.ts

# In the variant this agent is the slower one: it is still at work when the endpoint lands.
while [ "${API_CHANGES-}" ] && symphony tool list_tasks | grep '"id":"endpoint"' | grep -Eqv '"state":"(done|failed|escalated)"'; do
	sleep 1
done
echo 'submitLogin posts the form, and keeps the token on the client.'
