import { type Signal, signal } from "@preact/signals";
import type { NewTurn } from "hostler";
import { server } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { bytes } from "../ui/format.ts";

export interface Draft {
  text: string;
  files: File[];
  /** Sending again after a reply was lost starts no second turn. An edit makes a new one. */
  key: string;
}

const drafts = new Map<string, Signal<Draft>>();

/** What has been written for a thread. It waits while the user looks at another. */
export function draftOf(thread: string): Signal<Draft> {
  const draft = drafts.get(thread) ?? signal(newDraft("", []));
  drafts.set(thread, draft);
  return draft;
}

export function newDraft(text: string, files: File[]): Draft {
  return { text, files, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
}

const uploads = new WeakMap<File, { thread: string; id: string }>();

export async function sendDraft(thread: string, draft: Draft, rest: Omit<NewTurn, "input">) {
  const ids: string[] = [];
  for (const file of draft.files) {
    const limit = server.peek()?.max_body_bytes ?? Infinity;
    if (file.size > limit) throw new Error(`${file.name} is larger than ${bytes(limit)}.`);
    const known = uploads.get(file);
    const { id } =
      known?.thread === thread ? known : await api().uploadFile(thread, file, { name: file.name });
    uploads.set(file, { thread, id });
    ids.push(id);
  }
  const parts = ids.map((id) => ({ type: "upload" as const, id }));
  const input = [{ type: "text" as const, text: draft.text }, ...parts];
  await api().createTurn(thread, { ...rest, input }, { idempotencyKey: draft.key });
}
