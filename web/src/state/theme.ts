import { effect } from "@preact/signals";
import { stored } from "./stored.ts";

const NEXT = { system: "light", light: "dark", dark: "system" } as const;

export const theme = stored<keyof typeof NEXT>("theme", "system");

effect(() => {
  document.documentElement.dataset.theme = theme.value;
});

export function nextTheme(): void {
  theme.value = NEXT[theme.value] ?? "system";
}
