import type { Problem } from "./types.ts";

/** The server refused a request. Decide on `code`, never on `message`. */
export class HostlerError extends Error {
  override readonly name = "HostlerError";
  readonly status: number;
  readonly code: string;
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.detail);
    this.status = problem.status;
    this.code = problem.code;
    this.problem = problem;
  }
}

/** A reply that is not hostler's own, such as a proxy's error page, has the code `http_error`. */
export async function refusal(response: Response): Promise<HostlerError> {
  const { status, statusText: title } = response;
  const isProblem = response.headers.get("content-type")?.startsWith("application/problem+json");
  if (isProblem) return new HostlerError((await response.json()) as Problem);
  await response.body?.cancel();
  const detail = `the server answered ${status} ${title}`.trimEnd();
  return new HostlerError({ status, title, code: "http_error", detail });
}
