import type { Send } from "@shop/contract";

export const routes: Record<string, Send> = {
  "GET /api/health": async () => Response.json({ ok: true }),
};
