import type { Problem, Send } from "@shop/contract";

export class Client {
  token?: string;

  constructor(
    private readonly origin: string,
    private readonly send: Send = (request) => fetch(request),
  ) {}

  async post<Reply>(path: string, body: unknown): Promise<Reply> {
    const headers: HeadersInit = this.token ? { Authorization: `Bearer ${this.token}` } : {};
    const response = await this.send(new Request(this.origin + path, { method: "POST", headers, body: JSON.stringify(body) }));
    if (!response.ok) throw new Error(((await response.json()) as Problem).message);
    return response.json();
  }
}
