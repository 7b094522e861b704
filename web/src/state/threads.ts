import { computed, effect, signal } from "@preact/signals";
import { HostlerError, type Request, type StatusEvent, type Thread } from "hostler";
import { announce } from "./notifications.ts";
import { api, connections, isOnline, signOutReason, token } from "./session.ts";

/** Every thread that is at work, and the latest of the others. Undefined until the server has told. */
export const threads = signal<ReadonlyMap<string, Thread>>();
export const removed = signal<ReadonlySet<string>>(new Set());
/** A refusal that trying again does not mend. */
export const streamFailure = signal<unknown>();

export interface Waiting {
  thread: Thread;
  request: Request;
}

/** All that waits for an answer. A child thread's requests are its parent's too, and count there. */
export const waiting = computed(() =>
  [...(threads.value?.values() ?? [])]
    .filter((thread) => !thread.delegated_by?.thread)
    .flatMap((thread) => thread.requests.map((request): Waiting => ({ thread, request }))),
);

export function titleOf(thread: Thread): string {
  return thread.title || "Untitled thread";
}

/** A private folder is named after its thread, which tells a reader nothing. */
export function folderOf(thread: Thread): string | undefined {
  const folder = thread.worktree?.origin ?? thread.cwd;
  return folder.includes(thread.id) ? undefined : folder;
}

/** Takes a reply's word for a thread, unless the stream has told of something later. */
export function remember(thread: Thread): void {
  const known = threads.peek();
  if (!known || (known.get(thread.id)?.last_seq ?? 0) > thread.last_seq) return;
  threads.value = new Map(known).set(thread.id, thread);
}

type Message = StatusEvent | { type: "link"; isOnline: boolean } | { type: "hello" };

function apply(message: Message): void {
  if (message.type === "link") {
    if (message.isOnline && !isOnline.peek()) connections.value++;
    isOnline.value = message.isOnline;
  } else if (message.type === "snapshot") {
    threads.value = new Map(message.threads.map((thread) => [thread.id, thread]));
  } else if (message.type === "thread.changed") {
    remember(message.thread);
  } else if (message.type === "thread.removed") {
    const rest = new Map(threads.peek());
    rest.delete(message.id);
    threads.value = rest;
    removed.value = new Set(removed.peek()).add(message.id);
  }
}

/**
 * A browser opens six connections to a server at most, for all of its tabs. So one tab holds the
 * stream and tells the others, and the next takes over when it closes.
 */
async function share(signal: AbortSignal): Promise<void> {
  const tabs = new BroadcastChannel("hostler.threads");
  let isLeading = false;
  tabs.onmessage = ({ data }: MessageEvent<Message>) => {
    if (!isLeading) return apply(data);
    if (data.type !== "hello") return;
    const known = threads.peek();
    if (known) tabs.postMessage({ type: "snapshot", threads: [...known.values()] });
    tabs.postMessage({ type: "link", isOnline: isOnline.peek() });
  };
  const tell = (message: Message) => {
    apply(message);
    tabs.postMessage(message);
  };
  const lead = async () => {
    isLeading = true;
    const events = api().statuses({
      signal,
      giveUpAfter: Infinity,
      onConnect: () => tell({ type: "link", isOnline: true }),
      onDisconnect: () => tell({ type: "link", isOnline: false }),
    });
    for await (const event of events) tell(event);
  };
  tabs.postMessage({ type: "hello" });
  try {
    // There are no locks on a page that is neither HTTPS nor on loopback.
    await (navigator.locks ? navigator.locks.request(tabs.name, { signal }, lead) : lead());
  } finally {
    tabs.close();
  }
}

/** Keeps `threads` true for as long as there is a token. */
export function followThreads(): void {
  effect(() => {
    if (!token.value) return;
    const stop = new AbortController();
    streamFailure.value = undefined;
    share(stop.signal).catch((error: unknown) => {
      if (stop.signal.aborted) return;
      const isTokenBad = !(error instanceof HostlerError) || error.status === 401;
      (isTokenBad ? signOutReason : streamFailure).value = error;
      if (isTokenBad) token.value = "";
    });
    return () => stop.abort();
  });
  effect(() => {
    if (threads.value) announce(waiting.value.map(told));
  });
}

function told({ thread, request }: Waiting) {
  return { thread: thread.id, request: request.id, title: titleOf(thread), body: request.title };
}
