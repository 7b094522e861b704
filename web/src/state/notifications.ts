import { computed, signal } from "@preact/signals";
import { go, linkTo } from "./route.ts";
import { stored } from "./stored.ts";

export const canNotify = "Notification" in globalThis;

const isWanted = stored("notify", true);
const permission = signal(canNotify ? Notification.permission : "denied");

export const isNotifying = computed(() => isWanted.value && permission.value === "granted");

export async function toggleNotifications(): Promise<void> {
  isWanted.value = !isNotifying.value;
  if (!isWanted.value) return;
  permission.value = await Notification.requestPermission();
  if (permission.value === "denied") {
    throw new Error("The browser blocks notifications. Allow them in its settings for this site.");
  }
}

interface Ask {
  thread: string;
  request: string;
  title: string;
  body: string;
}

let shown: Map<string, Notification | undefined> | undefined;

/** Notifies of each request that is new since the page opened, and takes back those that have closed. */
export function announce(asks: Ask[]): void {
  const before = shown;
  shown = new Map();
  for (const ask of asks) {
    const tag = `${ask.thread}/${ask.request}`;
    shown.set(tag, !before || before.has(tag) ? before?.get(tag) : notify(ask, tag));
    before?.delete(tag);
  }
  for (const stale of before?.values() ?? []) stale?.close();
}

function notify({ thread, title, body }: Ask, tag: string): Notification | undefined {
  if (!isNotifying.peek() || document.hasFocus()) return undefined;
  try {
    // The tag makes one of what several tabs send.
    const notification = new Notification(title, { body, tag });
    notification.onclick = () => {
      focus();
      go(linkTo(thread));
    };
    return notification;
  } catch {
    // Phones let only a service worker notify.
    return undefined;
  }
}
