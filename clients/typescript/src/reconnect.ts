import { HostlerError } from "./error.ts";
import { SseParser } from "./sse.ts";

const FIRST_PAUSE = 100;
const LONGEST_PAUSE = 3000;

export interface StreamOptions {
  /** Aborting makes the iterator throw the signal's reason. */
  signal?: AbortSignal | undefined;
  /** Milliseconds without a connection after which the last error is thrown. 5 minutes by default. */
  giveUpAfter?: number | undefined;
  /** Milliseconds of silence that count as a lost connection: by default 45 s, three keep-alives. */
  silenceLimit?: number | undefined;
  onConnect?: (() => void) | undefined;
  /** Called for each connection that is lost or cannot be made. */
  onDisconnect?: ((cause: unknown) => void) | undefined;
}

type Connect = (signal: AbortSignal) => Promise<Response>;

/** The messages of one connection after another. Only a finite stream may be ended by the server. */
export async function* reconnecting(
  connect: Connect,
  mayEnd: boolean,
  options: StreamOptions,
): AsyncGenerator<string, void> {
  const { signal, giveUpAfter = 300_000 } = options;
  let pause = FIRST_PAUSE;
  let lostAt: number | undefined;
  while (true) {
    let cause: unknown = new Error("the server closed the stream");
    try {
      for await (const messages of connection(connect, options)) {
        [pause, lostAt] = [FIRST_PAUSE, undefined];
        for (const message of messages) {
          signal?.throwIfAborted();
          yield message;
        }
      }
      if (mayEnd) return;
    } catch (error) {
      signal?.throwIfAborted();
      if (!mayPass(error)) throw error;
      cause = error;
    }
    options.onDisconnect?.(cause);
    lostAt ??= Date.now();
    if (Date.now() - lostAt >= giveUpAfter) throw cause;
    // The jitter keeps a restarted server's clients from all coming back at once.
    await sleep(pause * (0.5 + Math.random() / 2), signal);
    pause = Math.min(pause * 2, LONGEST_PAUSE);
  }
}

/** Reads only when asked, so a slow consumer holds the server back and buffers nothing. */
async function* connection(connect: Connect, options: StreamOptions): AsyncGenerator<string[]> {
  const { signal, silenceLimit = 45_000 } = options;
  signal?.throwIfAborted();
  const link = new AbortController();
  const close = () => link.abort();
  const watched = <T>(step: Promise<T>) => {
    const timer = setTimeout(() => link.abort(new Error("the server is silent")), silenceLimit);
    return step.finally(() => clearTimeout(timer));
  };
  signal?.addEventListener("abort", close);
  try {
    const { body, headers, status, statusText: title } = await watched(connect(link.signal));
    if (!body || !headers.get("content-type")?.startsWith("text/event-stream")) {
      const detail = "the reply is not an event stream; is the address hostler's?";
      throw new HostlerError({ status, title, code: "http_error", detail });
    }
    options.onConnect?.();
    yield [];
    const [reader, parser] = [body.getReader(), new SseParser()];
    while (true) {
      const { done, value } = await watched(reader.read());
      if (done) return;
      yield parser.push(value);
    }
  } finally {
    signal?.removeEventListener("abort", close);
    close();
  }
}

function mayPass(error: unknown): boolean {
  if (!(error instanceof HostlerError)) return !(error instanceof RangeError);
  return error.status >= 500 || error.status === 408 || error.status === 429;
}

function sleep(ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, ms);
    signal?.addEventListener("abort", wake);
  });
}
