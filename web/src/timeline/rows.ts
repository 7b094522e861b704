import type { Signal } from "@preact/signals";
import type { Item, Request, RequestClosed } from "hostler";
import type { Entry } from "./history.ts";

export type Row = { seq: number; slice: number } & (
  | { type: "item"; item: Signal<Item>; children: Row[] }
  | { type: "answer"; request: Request; closed: RequestClosed }
  | { type: "retry"; message: string; count: number }
  | { type: "remark"; icon: string; message: string }
  | {
      type: "handover";
      from?: string;
      to?: string;
      model?: string | null;
      reason: string;
      cause?: string;
    }
);

const PURPOSES = new Map([
  ["compaction", "Compacting the conversation"],
  ["summary", "Summing up the conversation"],
]);

/** What a turn shows. `provider` is the one that had the thread before it, if that is known. */
export function rowsOf(entries: Entry[], provider: string | undefined): Row[] {
  const rows: Row[] = [];
  const childrenOf = new Map<string, Row[]>();
  let retry: Extract<Row, { type: "retry" }> | undefined;
  let fallback: Extract<Row, { type: "handover" }> | undefined;
  /** A session that follows a mark of its provider needs no remark of its own. */
  let isMarked = false;

  for (const entry of entries) {
    const place = { seq: entry.seq, slice: entry.slice };
    const remark = (icon: string, message: string) =>
      rows.push({ ...place, type: "remark", icon, message });

    if (entry.type === "item") {
      const { id, parent, status } = entry.item.peek();
      if (status === "withdrawn") continue;
      const children: Row[] = [];
      childrenOf.set(id, children);
      const siblings = (parent !== id && childrenOf.get(parent ?? "")) || rows;
      siblings.push({ ...place, type: "item", item: entry.item, children });
      retry = undefined;
    } else if (entry.type === "request") {
      const { request, closed } = entry;
      // What a mode or a rule allows is no news.
      if (!closed || (closed.by.kind !== "user" && closed.answer?.decision === "allow")) continue;
      rows.push({ ...place, type: "answer", request, closed });
    } else if (entry.type === "notice" && entry.code === "retry") {
      if (!retry) {
        retry = { ...place, type: "retry", message: "", count: 0 };
        rows.push(retry);
      }
      retry.message = entry.message;
      retry.count++;
    } else if (entry.type === "notice" && entry.code === "fallback") {
      const from = entry.error?.provider ?? provider;
      fallback = {
        ...place,
        type: "handover",
        from,
        reason: entry.message,
        cause: entry.error?.message,
      };
      rows.push(fallback);
      retry = undefined;
    } else if (entry.type === "notice") {
      remark(entry.code.startsWith("waiting") ? "clock" : "info", entry.message);
    } else if (entry.type === "attempt" && entry.purpose !== "work") {
      remark("compaction", PURPOSES.get(entry.purpose) ?? entry.purpose);
    } else if (entry.type === "attempt" || entry.type === "session") {
      const next = { to: entry.provider, model: entry.model };
      if (fallback) {
        Object.assign(fallback, next);
      } else if (provider && provider !== entry.provider) {
        const reason = "Chosen for this turn. It is told what it has missed.";
        rows.push({ ...place, type: "handover", from: provider, ...next, reason });
      } else if (entry.type === "session" && !isMarked && entry.context_lost) {
        remark(
          "handover",
          `A new session was told of the earlier turns: ${entry.reason ?? entry.origin}`,
        );
      }
      isMarked = entry.type === "attempt" && (Boolean(fallback) || provider !== entry.provider);
      [provider, fallback] = [entry.provider, undefined];
    }
  }
  return rows;
}
