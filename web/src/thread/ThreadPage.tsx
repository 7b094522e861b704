import { useComputed } from "@preact/signals";
import { HostlerError, type Thread } from "hostler";
import type { ComponentChildren } from "preact";
import { useCallback, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { Composer } from "../composer/Composer.tsx";
import { PinnedOptions } from "../composer/Options.tsx";
import { useThreadSettings } from "../composer/settings.ts";
import { Card } from "../requests/Card.tsx";
import { attempt } from "../state/failures.ts";
import { linkTo } from "../state/route.ts";
import { api } from "../state/session.ts";
import { folderOf, remember, removed, threads, titleOf } from "../state/threads.ts";
import { Feed } from "../timeline/feed.ts";
import type { History } from "../timeline/history.ts";
import { Scrolling } from "../timeline/scrolling.ts";
import { TimelineView } from "../timeline/TimelineView.tsx";
import { Empty, Loading } from "../ui/Empty.tsx";
import { baseName, cost, joined } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { Menu } from "../ui/Menu.tsx";
import { Bar, Page } from "../ui/Page.tsx";
import { Problem } from "../ui/Problem.tsx";
import { setArchived, threadActions, turnActions } from "./actions.tsx";
import { ChangesPanel } from "./ChangesPanel.tsx";
import { Status } from "./Status.tsx";

export function ThreadPage({ id }: { id: string }) {
  const feed = useMemo(() => new Feed(id), [id]);
  useEffect(() => feed.start(), [feed]);
  const live = useComputed(() => threads.value?.get(id)).value;
  // The stream tells only of recent threads and of those at work.
  const loaded = useLoad(async () => live ?? api().getThread(id), [id, Boolean(live)]);
  const thread = live ?? loaded.value;
  const isGone = loaded.error instanceof HostlerError && [400, 404].includes(loaded.error.status);
  if (thread && !removed.value.has(id)) return <Opened thread={thread} feed={feed} />;
  return (
    <>
      <Bar title="Thread" />
      <Page>
        {isGone || removed.value.has(id) ? (
          <Empty icon="search" title="There is no such thread">
            <p class="muted">It may have been deleted. Pick another, or start a new one.</p>
            <a class="button" href="#/new">
              Start a thread
            </a>
          </Empty>
        ) : loaded.error ? (
          <Problem error={loaded.error} onRetry={loaded.reload} />
        ) : (
          <Loading />
        )}
      </Page>
    </>
  );
}

function Opened({ thread, feed }: { thread: Thread; feed: Feed }) {
  const settings = useThreadSettings(thread);
  const scrolling = useMemo(() => new Scrolling(), []);
  const [dialog, setDialog] = useState<ComponentChildren>(null);
  const close = () => setDialog(null);
  const scene = { thread, show: setDialog, close };
  const latest = useRef(scene);
  latest.current = scene;
  // From the history, since the thread's status comes by another stream and may be ahead of it.
  const lastKept = useComputed(
    () => feed.history.turns.value.findLast(({ value }) => !value.isRewound)?.value.id,
  ).value;
  // Turns are drawn again only when what they offer may have changed.
  const actions = useCallback(
    (turn: string) => turnActions(latest.current, turn, feed.history),
    [feed, thread.status === "idle", thread.provider, thread.archived, lastKept],
  );
  const origin = thread.delegated_by?.thread ?? thread.parent?.thread;
  const subtitle = (
    <>
      {origin && (
        <>
          <a href={linkTo(origin)}>{thread.delegated_by ? "Delegated" : "Forked"}</a>
          {" · "}
        </>
      )}
      <span title={thread.cwd}>
        {joined(
          baseName(folderOf(thread) ?? "A private folder"),
          thread.worktree?.branch,
          thread.persona,
          cost(thread.usage?.cost),
        )}
      </span>
    </>
  );

  return (
    <>
      <Bar title={titleOf(thread)} subtitle={subtitle}>
        <Status thread={thread} />
        <IconButton
          icon="changes"
          label="Changes"
          onClick={() => setDialog(<ChangesPanel thread={thread.id} onClose={close} />)}
        />
        <Menu label="Thread actions" entries={threadActions(scene)} />
      </Bar>
      <div class="pins cluster">
        {thread.state?.map(({ kind, title, detail, icon }) => (
          <span key={kind} class="note" title={detail ?? undefined}>
            <Icon name={icon ?? "extension"} />
            {title}
            {detail && <small class="clipped">{detail}</small>}
          </span>
        ))}
        <PinnedOptions settings={settings} placement="header" />
      </div>
      <TimelineView thread={thread} feed={feed} scrolling={scrolling} actions={actions} />
      <div class="dock">
        <div class="stack">
          {thread.requests.map((request) => (
            <Card
              key={request.id}
              thread={thread}
              request={request}
              item={feed.history.item(request.item_id)?.value}
            />
          ))}
          <Queue thread={thread.id} history={feed.history} />
        </div>
        {thread.archived ? (
          <p class="queued">
            <Icon name="archive" tone="muted" />
            This thread is archived.
            <button type="button" class="quiet last" onClick={() => setArchived(thread, false)}>
              Unarchive
            </button>
          </p>
        ) : (
          <Composer
            thread={thread}
            settings={settings}
            onStop={async () => {
              const turns = feed.history.turns.peek().map((turn) => turn.peek());
              const running = turns.find((turn) => !turn.ending);
              await (running
                ? api().cancelTurn(thread.id, running.id)
                : api().cancelThread(thread.id));
              remember(await api().getThread(thread.id));
            }}
            onSent={scrolling.toEnd}
          />
        )}
      </div>
      {dialog}
    </>
  );
}

function Queue({ thread, history }: { thread: string; history: History }) {
  const queued = history.turns.value.map((turn) => turn.value).filter((turn) => turn.isQueued);
  return (
    <>
      {queued.map(({ id, input }) => (
        <p key={id} class="queued">
          <span class="muted">Queued</span>
          <span class="clipped">{input}</span>
          <IconButton
            class="last"
            icon="close"
            label="Take out of the queue"
            onClick={() => attempt(() => api().cancelTurn(thread, id))}
          />
        </p>
      ))}
    </>
  );
}
