import { computed, signal } from "@preact/signals";
import { Hostler } from "hostler";
import { stored } from "./stored.ts";

export const token = stored("token", "");
/** Why the token is asked for again. */
export const signOutReason = signal<unknown>();
/** Whether the server was there when last heard of. */
export const isOnline = signal(true);
/** How often the server has come back. What was fetched before may be stale. */
export const connections = signal(0);

export function connectWith(token: string): Hostler {
  return new Hostler({ url: location.origin, token });
}

const client = computed(() => connectWith(token.value));

export function api(): Hostler {
  return client.peek();
}

/** Takes the token out of the address, and so out of the history, before anything is drawn. */
function takeToken(): void {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given === null) return;
  history.replaceState(null, "", location.pathname);
  token.value = given;
}

takeToken();
addEventListener("hashchange", takeToken);
