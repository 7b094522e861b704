import { Operations } from "./operations.ts";
import { reconnecting, type StreamOptions } from "./reconnect.ts";
import { path } from "./transport.ts";
import type { Event, StatusEvent } from "./types.ts";

export { HostlerError } from "./error.ts";
export type { StreamOptions } from "./reconnect.ts";
export type { Bytes, CallOptions, ClientOptions } from "./transport.ts";
export type * from "./types.ts";

export interface EventOptions extends StreamOptions {
  /** Only events with a higher `seq`. By default all, from the thread's start. */
  after?: number | undefined;
  /** Only events of these types. */
  types?: Event["type"][] | undefined;
  /** `false` ends with the last event that there is now. */
  follow?: boolean | undefined;
}

/** One server's API, with a method for each of its operations. */
export class Hostler extends Operations {
  /** A thread's events, each once and in order, across lost connections and restarts. */
  async *events(thread: string, options: EventOptions = {}): AsyncGenerator<Event, void> {
    const route = path`/v1/threads/${thread}/events`;
    const filter = { types: options.types?.join(","), follow: options.follow };
    let after = options.after;
    const connect = (signal: AbortSignal) =>
      this.send("GET", route, { query: { after, ...filter }, signal });
    for await (const message of reconnecting(connect, options.follow === false, options)) {
      const event: Event = JSON.parse(message);
      after = event.seq;
      yield event;
    }
  }

  /** A snapshot of the threads, then their changes. Each new connection begins with a snapshot. */
  async *statuses(options: StreamOptions = {}): AsyncGenerator<StatusEvent, void> {
    const connect = (signal: AbortSignal) => this.send("GET", "/v1/events", { signal });
    for await (const message of reconnecting(connect, false, options)) yield JSON.parse(message);
  }
}

/** Every entry of a paged list: `all((cursor) => hostler.listThreads({ cursor }))`. */
export async function* all<T>(
  page: (cursor: string | undefined) => Promise<{ data: T[]; next_cursor?: string | null }>,
): AsyncGenerator<T, void> {
  let cursor: string | undefined;
  do {
    const { data, next_cursor } = await page(cursor);
    yield* data;
    cursor = next_cursor ?? undefined;
  } while (cursor !== undefined);
}
