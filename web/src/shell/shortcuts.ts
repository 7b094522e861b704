import { go } from "../state/route.ts";

function focusOn(selector: string): boolean {
  const element = document.querySelector<HTMLElement>(selector);
  element?.focus();
  return element !== null;
}

/** None of them answers anything: a stray key must not allow a command. */
export function onShortcut(event: KeyboardEvent): void {
  const isAlt = event.altKey && !event.ctrlKey && !event.metaKey && !event.shiftKey;
  if ((event.ctrlKey || event.metaKey) && event.key === "k") focusOn(".search input");
  else if (isAlt && event.code === "KeyA") focusOn(".card") || go("#/inbox");
  else return;
  event.preventDefault();
}
