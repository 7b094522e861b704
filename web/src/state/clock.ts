import { signal } from "@preact/signals";

/** The time, as exact as "5m ago" needs it. */
export const now = signal(Date.now());

setInterval(() => {
  now.value = Date.now();
}, 20_000);

export const isVisible = signal(!document.hidden);

document.addEventListener("visibilitychange", () => {
  isVisible.value = !document.hidden;
  now.value = Date.now();
});
