import { effect, type Signal, signal } from "@preact/signals";

/** A value that the browser keeps, and that all tabs share. With no storage it lasts for the page. */
export function stored<T>(name: string, preset: T): Signal<T> {
  const key = `hostler.${name}`;
  const read = (): T => {
    try {
      return JSON.parse(localStorage.getItem(key) ?? "null") ?? preset;
    } catch {
      return preset;
    }
  };
  const value = signal(read());
  effect(() => {
    const text = JSON.stringify(value.value);
    try {
      localStorage.setItem(key, text);
    } catch {
      // It is switched off, or full.
    }
  });
  addEventListener("storage", (event) => {
    if (event.key === key) value.value = read();
  });
  return value;
}
