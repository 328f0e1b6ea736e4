import { routes } from "./routes.js";

export async function handle(request: Request): Promise<Response> {
  const route = routes[`${request.method} ${new URL(request.url).pathname}`];
  return route ? route(request) : Response.json({ message: "Not found" }, { status: 404 });
}
