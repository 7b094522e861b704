import { batch, effect, signal, untracked } from "@preact/signals";
import type { Event } from "hostler";
import { isVisible } from "../state/clock.ts";
import { api, connections } from "../state/session.ts";
import { History } from "./history.ts";

const PAGE_LENGTH = 500;
/** Events are drawn together, this many milliseconds after the first of them. */
const DRAW_DELAY = 30;

/** Fills a `History` from the server, and keeps it current. */
export class Feed {
  readonly history = new History();
  readonly isLoaded = signal(false);
  readonly failure = signal<unknown>();
  /** Where the page before the loaded ones is, if there is one. */
  readonly cursor = signal<string>();
  readonly thread: string;
  readonly #round = signal(0);
  #after: number | undefined;
  #pending: Event[] = [];
  #isPaging = false;

  constructor(thread: string) {
    this.thread = thread;
  }

  /** Follows until what it returns is called. A hidden tab gives up its connection meanwhile. */
  start(): () => void {
    return effect(() => {
      if (!isVisible.value || this.#round.value + connections.value < 0) return;
      const stop = new AbortController();
      untracked(() => this.#follow(stop.signal)).catch((error: unknown) => {
        if (!stop.signal.aborted) this.failure.value = error;
      });
      return () => stop.abort();
    });
  }

  retry(): void {
    this.#round.value++;
  }

  async #follow(signal: AbortSignal): Promise<void> {
    this.failure.value = undefined;
    if (this.#after === undefined) {
      const page = await api().getTimeline(this.thread, { limit: PAGE_LENGTH }, { signal });
      signal.throwIfAborted();
      this.#after = page.last_seq;
      batch(() => {
        this.history.prepend(page);
        this.cursor.value = page.next_cursor ?? undefined;
        this.isLoaded.value = true;
      });
    }
    const options = { after: this.#after, signal, giveUpAfter: Infinity };
    for await (const event of api().events(this.thread, options)) {
      this.#after = event.seq;
      if (this.#pending.push(event) === 1) setTimeout(() => this.#draw(), DRAW_DELAY);
    }
  }

  #draw(): void {
    // An event may be about an item of the page that is on its way.
    if (this.#isPaging) return;
    batch(() => {
      for (const event of this.#pending.splice(0)) this.history.apply(event);
    });
  }

  async loadEarlier(beforeAdding: () => void): Promise<void> {
    const cursor = this.cursor.peek();
    if (cursor === undefined || this.#isPaging) return;
    this.#isPaging = true;
    try {
      const signal = AbortSignal.timeout(30_000);
      const page = await api().getTimeline(this.thread, { limit: PAGE_LENGTH, cursor }, { signal });
      beforeAdding();
      this.history.prepend(page);
      this.cursor.value = page.next_cursor ?? undefined;
    } finally {
      this.#isPaging = false;
      this.#draw();
    }
  }
}
