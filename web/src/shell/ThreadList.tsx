import type { Thread } from "hostler";
import { useEffect, useState } from "preact/hooks";
import { labelOf } from "../state/catalog.ts";
import { now } from "../state/clock.ts";
import { linkTo, route } from "../state/route.ts";
import { api } from "../state/session.ts";
import { folderOf, removed, streamFailure, threads, titleOf } from "../state/threads.ts";
import { statusOf } from "../thread/Status.tsx";
import { age, baseName, cost, joined } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";
import { Problem } from "../ui/Problem.tsx";

const PAGE_LENGTH = 50;
const GROUPS = ["Needs you", "Working", "Today", "Earlier", "Archived"];

function groupOf(thread: Thread): string {
  if (thread.archived) return "Archived";
  if (thread.status !== "idle") return thread.status === "needs_input" ? "Needs you" : "Working";
  const isToday = new Date(thread.updated_at).toDateString() === new Date(now.value).toDateString();
  return isToday ? "Today" : "Earlier";
}

/** Asks the server for the threads that the stream does not tell of: old ones, and matches. */
async function find(q: string, archived: "true" | "false" | "any", pages: number) {
  const found: Thread[] = [];
  let cursor: string | undefined;
  for (let page = 0; page < pages && (page === 0 || cursor); page++) {
    const list = await api().listThreads({
      q: q || undefined,
      archived,
      limit: PAGE_LENGTH,
      cursor,
    });
    found.push(...list.data);
    cursor = list.next_cursor ?? undefined;
  }
  return { found, hasMore: cursor !== undefined };
}

export function ThreadList({ showsArchive }: { showsArchive: boolean }) {
  const [typed, setTyped] = useState("");
  const [query, setQuery] = useState("");
  const [pages, setPages] = useState(1);
  useEffect(() => {
    const timer = setTimeout(() => setQuery(typed.trim()), 150);
    return () => clearTimeout(timer);
  }, [typed]);
  const archived = showsArchive ? "true" : query ? "any" : "false";
  const { value, error, reload } = useLoad(() => find(query, archived, pages), [query, archived]);

  const live = threads.value;
  const all = new Map(value?.found.map((thread) => [thread.id, live?.get(thread.id) ?? thread]));
  const oldest = value?.hasMore ? Date.parse(value.found.at(-1)?.prompted_at ?? "") : 0;
  for (const thread of query ? [] : (live?.values() ?? [])) {
    const belongs = thread.status !== "idle" || Date.parse(thread.prompted_at) >= oldest;
    if (belongs && !thread.delegated_by?.thread) all.set(thread.id, thread);
  }
  const shown = [...all.values()]
    .filter((it) => !removed.value.has(it.id) && [String(it.archived), "any"].includes(archived))
    .sort((a, b) => Date.parse(b.prompted_at) - Date.parse(a.prompted_at));
  const groups = Map.groupBy(shown, groupOf);

  return (
    <>
      <search class="search">
        <Icon name="search" />
        <input
          type="search"
          aria-label="Search threads"
          placeholder="Search"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
        />
        <kbd>Ctrl K</kbd>
      </search>
      <section class="threads" aria-label="Threads">
        <Problem error={streamFailure.value} onRetry={() => location.reload()} />
        {shown.length === 0 && <Problem error={error} onRetry={reload} />}
        {GROUPS.filter((name) => groups.has(name)).map((name) => (
          <div key={name}>
            <h2>{name}</h2>
            <ul>
              {groups.get(name)?.map((thread) => (
                <ThreadLink key={thread.id} thread={thread} />
              ))}
            </ul>
          </div>
        ))}
        {value && shown.length === 0 && (
          <p class="muted">
            {query
              ? "No thread matches. Search looks at titles, folders, providers and models."
              : showsArchive
                ? "No thread is archived."
                : "No threads yet. Those that you start here or in a terminal are listed as they happen."}
          </p>
        )}
        {value?.hasMore && (
          <button
            type="button"
            onClick={() => {
              setPages(pages + 1);
              reload();
            }}
          >
            Show more
          </button>
        )}
      </section>
    </>
  );
}

function ThreadLink({ thread }: { thread: Thread }) {
  const { label, icon, tone } = statusOf(thread);
  const folder = folderOf(thread);
  return (
    <li>
      <a
        class="thread-link"
        href={linkTo(thread.id)}
        title={titleOf(thread)}
        aria-current={route.value.id === thread.id ? "page" : undefined}
      >
        <Icon name={icon} tone={tone} />
        <span class="clipped">{titleOf(thread)}</span>
        <span class="unseen">{label}</span>
        <small>{age(thread.updated_at, now.value)}</small>
        <small class="clipped">
          {joined(labelOf(thread.provider), folder && baseName(folder))}
        </small>
        <small>{cost(thread.usage?.cost)}</small>
      </a>
    </li>
  );
}
