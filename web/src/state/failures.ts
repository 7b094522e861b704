import { signal } from "@preact/signals";

/** The last failure of something that has no place of its own to show one, such as a menu's entry. */
export const failure = signal<unknown>();

export async function attempt(work: () => Promise<unknown>): Promise<void> {
  failure.value = undefined;
  try {
    await work();
  } catch (error) {
    failure.value = error;
  }
}
