import { signal } from "@preact/signals";

export interface Route {
  /** Empty at home. */
  page: string;
  id: string;
}

function read(): Route {
  const [, page = "", id = ""] = /^#\/([\w-]*)(?:\/([\w-]+))?/.exec(location.hash) ?? [];
  return { page, id };
}

export const route = signal(read());
export const pageTitle = signal("");

addEventListener("hashchange", () => {
  route.value = read();
});

export function linkTo(thread: string): string {
  return `#/threads/${encodeURIComponent(thread)}`;
}

export function go(link: string): void {
  location.hash = link;
}
