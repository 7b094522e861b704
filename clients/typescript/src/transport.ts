import { refusal } from "./error.ts";

export interface ClientOptions {
  /** Where `hostler serve` listens. By default `http://127.0.0.1:4747`. */
  url?: string | URL | undefined;
  token: string;
  /** Used in place of the global `fetch`. */
  fetch?: typeof fetch | undefined;
}

export interface CallOptions {
  signal?: AbortSignal | undefined;
  /** Creating a thread or a turn again with the same key gives the first result. */
  idempotencyKey?: string | undefined;
}

export type Bytes = Blob | ArrayBuffer | Uint8Array<ArrayBuffer> | string;

interface Call extends CallOptions {
  query?: object;
  json?: unknown;
  bytes?: Bytes;
}

/** A path whose every inserted value stays one segment. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  const bad = values.find((value) => /^\.{0,2}$/.test(value));
  // No escaping keeps these from leading to another route.
  if (bad !== undefined) throw new TypeError(`"${bad}" is not an id`);
  return String.raw(parts, ...values.map(encodeURIComponent));
}

export class Transport {
  readonly #url: string;
  readonly #authorization: string;
  readonly #fetch: typeof fetch;

  constructor(options: ClientOptions) {
    const url = new URL(options.url ?? "http://127.0.0.1:4747");
    if (!/^https?:$/.test(url.protocol)) throw new TypeError(`${url} is not an HTTP address`);
    // A token that was read from a file ends in a newline.
    const token = options.token.trim();
    if (!/^[ -~]+$/.test(token)) throw new TypeError("the token is empty, or is not plain text");
    this.#url = url.origin + url.pathname.replace(/\/$/, "");
    this.#authorization = `Bearer ${token}`;
    this.#fetch = options.fetch ?? fetch;
  }

  protected async send(method: string, path: string, call: Call): Promise<Response> {
    const url = new URL(this.#url + path);
    for (const [name, values] of Object.entries(call.query ?? {})) {
      for (const value of [values ?? []].flat()) url.searchParams.append(name, String(value));
    }
    const headers = new Headers({ authorization: this.#authorization });
    const body = call.bytes ?? JSON.stringify(call.json) ?? null;
    if (body !== null) {
      const type = call.bytes === undefined ? "application/json" : "application/octet-stream";
      headers.set("content-type", type);
    }
    if (call.idempotencyKey !== undefined) headers.set("idempotency-key", call.idempotencyKey);
    // Browsers refuse `fetch` as a method of another object.
    const send = this.#fetch;
    const response = await send(url, { method, headers, body, signal: call.signal ?? null });
    if (!response.ok) throw await refusal(response);
    return response;
  }

  protected async call<T>(
    reply: "json" | "text" | "blob" | "none",
    method: string,
    path: string,
    call: Call,
  ): Promise<T> {
    const response = await this.send(method, path, call);
    return (reply === "none" ? undefined : await response[reply]()) as T;
  }
}
