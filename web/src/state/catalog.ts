import { effect, signal } from "@preact/signals";
import type { Control, ProviderInfo, ServerInfo } from "hostler";
import { api, connections, token } from "./session.ts";

export const providers = signal<ProviderInfo[]>();
export const server = signal<ServerInfo>();
export const catalogFailure = signal<unknown>();

let latest = 0;

/** Without `probe`, no program is started, so the answer is quick. */
export async function loadCatalog(query: { probe?: boolean; refresh?: boolean } = {}) {
  const round = ++latest;
  try {
    const [list, info] = await Promise.all([api().listProviders(query), api().getServer()]);
    // A slow answer must not undo a change that a later one has shown.
    if (round < latest && providers.peek()) return;
    [providers.value, server.value, catalogFailure.value] = [list.data, info, undefined];
  } catch (error) {
    catalogFailure.value = error;
  }
}

/** Loads at the start, after a restart, and when the user is back, maybe from signing an agent in. */
export function followCatalog(): void {
  effect(() => {
    if (token.value && connections.value >= 0) loadCatalog();
  });
  addEventListener("focus", () => token.value && loadCatalog());
}

export function providerNamed(name: string | null | undefined): ProviderInfo | undefined {
  return providers.value?.find((provider) => provider.name === name);
}

/** Several providers may have one label, as those that extend another do. */
export function labelOf(name: string | null | undefined): string {
  const label = providerNamed(name)?.label;
  const first = providers.value?.find((provider) => provider.label === label);
  return (first?.name === name ? label : name) ?? "";
}

export function can(provider: ProviderInfo | undefined, control: Control): boolean {
  return provider?.capabilities.controls?.[control] !== undefined;
}

export function isUsable(provider: ProviderInfo): boolean {
  return provider.status === "ready" || provider.status === "unknown";
}
