export interface Problem {
  message: string;
}

/** How the web client reaches the API: `fetch` in a browser, the API's handler in a test. */
export type Send = (request: Request) => Promise<Response>;
