import { batch, type Signal, signal } from "@preact/signals";
import type { Event, Item, Timeline, TimelineEntry, Turn, TurnEnded, UsageUpdate } from "hostler";

const SLICE_LENGTH = 25;

type Other = Exclude<TimelineEntry, { type: "item" }>;
type Body = Other | { type: "item"; seq: number; item: Signal<Item> };

/** `slice` numbers the entries that are drawn together. It stays the same as more are loaded. */
export type Entry = Body & { slice: number };

export interface TurnState {
  id: string;
  time: string;
  isQueued: boolean;
  isRewound: boolean;
  isAgents: boolean;
  /** The prompt of a turn that has not started. */
  input?: string | null;
  entries: Entry[];
  ending?: TurnEnded;
}

/** The loaded part of a thread: pages of its timeline, with later events folded in. */
export class History {
  readonly turns = signal<Signal<TurnState>[]>([]);
  /** The running turn's figures. */
  readonly usage = signal<UsageUpdate>();
  /** The items whose fold the user has set. It is kept here, since rows come and go with scrolling. */
  readonly folds = new Map<string, boolean>();
  readonly #turns = new Map<string, Signal<TurnState>>();
  /** `asOf` is the last `seq` that an item's page took in. */
  readonly #items = new Map<string, { item: Signal<Item>; asOf: number }>();
  #earlier = 0;
  #later = 0;

  get size(): number {
    return this.#earlier + this.#later;
  }

  item(id: string | null | undefined): Signal<Item> | undefined {
    return this.#items.get(id ?? "")?.item;
  }

  /** Adds a page before all that is there. */
  prepend(page: Timeline): void {
    batch(() => {
      const added: Signal<TurnState>[] = [];
      for (const turn of page.turns) {
        const entries = turn.entries.map((entry): Entry => {
          const slice = -1 - Math.floor(this.#earlier++ / SLICE_LENGTH);
          if (entry.type !== "item") return { ...entry, slice };
          return {
            type: "item",
            seq: entry.seq,
            item: this.#keep(entry.item, page.last_seq),
            slice,
          };
        });
        const known = this.#turns.get(turn.id);
        if (known) change(known, { entries: [...entries, ...known.peek().entries] });
        else added.push(this.#add({ ...stateOf(turn), entries }));
      }
      this.turns.value = [...added, ...this.turns.peek()];
    });
  }

  apply(event: Event): void {
    const turn = this.#turns.get(event.turn ?? "");
    const { seq, time } = event;
    switch (event.type) {
      case "turn.queued":
      case "turn.started": {
        const isQueued = event.type === "turn.queued";
        const isAgents = event.origin === "agent";
        const begun = { time, isQueued, isAgents, input: isQueued ? event.input : undefined };
        const last =
          turn ?? this.#add({ id: event.turn ?? "", isRewound: false, entries: [], ...begun });
        change(last, begun);
        this.turns.value = [...this.turns.peek().filter((other) => other !== last), last];
        return;
      }
      case "turn.ended":
        if (!turn?.peek().isQueued) this.usage.value = undefined;
        change(turn, { isQueued: false, ending: event });
        return;
      case "thread.rewound":
        for (const id of event.dropped) change(this.#turns.get(id), { isRewound: true });
        return;
      case "usage":
        this.usage.value = event;
        return;
      case "item.started":
        if (this.#items.has(event.item.id)) return;
        this.#append(turn, { type: "item", seq, item: this.#keep(event.item, seq) });
        return;
      case "item.updated":
        // An update leaves out what deltas carry.
        this.#update(event.item.id, seq, ({ text, output }) => ({
          text,
          output,
          ...event.item,
        }));
        return;
      case "item.ended":
        this.#update(event.item.id, seq, () => event.item);
        return;
      case "item.delta": {
        const { field, text } = event;
        if (field !== "text" && field !== "output") return;
        const name = field as "text" | "output";
        this.#update(event.item_id, seq, (it) => ({
          ...it,
          [name]: (it[name] ?? "") + text,
        }));
        return;
      }
      case "request.opened":
        this.#append(turn, { type: "request", seq, time, request: event.request, closed: null });
        return;
      case "request.closed": {
        const close = (entry: Entry): Entry =>
          entry.type === "request" && entry.request.id === event.request_id
            ? { ...entry, closed: event }
            : entry;
        change(turn, { entries: turn?.peek().entries.map(close) });
        return;
      }
      case "notice":
        this.#append(turn ?? this.turns.peek().at(-1), event);
        return;
      case "session.started":
        this.#append(turn, { ...event, type: "session" });
        return;
      case "attempt.started":
        this.#append(turn, { ...event, type: "attempt" });
        return;
    }
  }

  #add(state: TurnState): Signal<TurnState> {
    const turn = signal(state);
    this.#turns.set(state.id, turn);
    return turn;
  }

  #keep(given: Item, asOf: number): Signal<Item> {
    const item = signal(given);
    this.#items.set(given.id, { item, asOf });
    return item;
  }

  #update(id: string, seq: number, next: (item: Item) => Item): void {
    const known = this.#items.get(id);
    if (known && seq > known.asOf) known.item.value = next(known.item.peek());
  }

  #append(turn: Signal<TurnState> | undefined, body: Body): void {
    const slice = Math.floor(this.#later++ / SLICE_LENGTH);
    change(turn, { entries: turn?.peek().entries.concat({ ...body, slice }) });
  }
}

function change(turn: Signal<TurnState> | undefined, fields: Partial<TurnState>): void {
  if (turn) turn.value = { ...turn.peek(), ...fields };
}

function stateOf(turn: Turn): Omit<TurnState, "entries"> {
  return {
    id: turn.id,
    time: turn.time,
    isQueued: turn.status === "queued",
    isRewound: turn.rewound,
    isAgents: turn.origin === "agent",
    input: turn.input,
    ending: turn.status === "ended" ? (turn as TurnEnded) : undefined,
  };
}
