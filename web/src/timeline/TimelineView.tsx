import { useComputed } from "@preact/signals";
import type { Thread } from "hostler";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import { statusOf } from "../thread/Status.tsx";
import { Empty, Loading } from "../ui/Empty.tsx";
import { useTask } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";
import { Problem } from "../ui/Problem.tsx";
import { PlaceContext } from "./context.ts";
import type { Feed } from "./feed.ts";
import type { Scrolling } from "./scrolling.ts";
import { Progress, type TurnActions, TurnView } from "./TurnView.tsx";

interface Props {
  thread: Thread;
  feed: Feed;
  scrolling: Scrolling;
  actions: TurnActions;
}

export function TimelineView({ thread, feed, scrolling, actions }: Props) {
  const { history } = feed;
  const box = useRef<HTMLElement>(null);
  useLayoutEffect(() => (box.current ? scrolling.attach(box.current) : undefined), [scrolling]);
  const { watch, hold } = scrolling;
  const place = useMemo(
    () => ({ thread: thread.id, cwd: thread.cwd, history, watch, hold }),
    [thread.id, thread.cwd, history, watch, hold],
  );
  const runningSince = useComputed(
    () => history.turns.value.findLast(({ value }) => !value.isQueued && !value.ending)?.value.time,
  ).value;
  const turns = history.turns.value;
  const cursor = feed.cursor.value;
  let provider: string | undefined;

  return (
    <section class="timeline" ref={box} aria-label="Timeline" tabIndex={0}>
      <div>
        <PlaceContext.Provider value={place}>
          {cursor && <Earlier key={cursor} feed={feed} scrolling={scrolling} />}
          {turns.map((cell, index) => {
            const { id, ending } = cell.peek();
            const before = provider;
            if (ending?.attempts.length) provider = ending.provider;
            const isAtEnd = index >= turns.length - 3;
            return (
              <TurnView
                key={id}
                cell={cell}
                provider={before}
                isAtEnd={isAtEnd}
                actions={actions}
              />
            );
          })}
          {runningSince && <Progress since={runningSince} label={statusOf(thread).doing} />}
        </PlaceContext.Provider>
        <Problem error={feed.failure.value} onRetry={() => feed.retry()} />
        {!feed.isLoaded.value && !feed.failure.value && <Loading />}
        {feed.isLoaded.value && turns.length === 0 && (
          <Empty icon="message" title="Nothing has been said yet">
            <p class="muted">Write the first prompt below.</p>
          </Empty>
        )}
      </div>
      <ToLatest scrolling={scrolling} />
    </section>
  );
}

function ToLatest({ scrolling }: { scrolling: Scrolling }) {
  if (scrolling.isAtEnd.value) return null;
  return (
    <button
      type="button"
      class="square to-latest"
      aria-label="Go to the latest"
      onClick={scrolling.toEnd}
    >
      <Icon name="latest" />
    </button>
  );
}

/** Fetches the page before when it comes near the screen. */
function Earlier({ feed, scrolling }: Pick<Props, "feed" | "scrolling">) {
  const element = useRef<HTMLDivElement>(null);
  const task = useTask();
  const load = () => task.run(() => feed.loadEarlier(() => scrolling.leaveTop()));
  useLayoutEffect(() => {
    if (element.current) return scrolling.watch(element.current, (isNear) => isNear && load());
  }, [scrolling]);
  return (
    <div class="earlier" ref={element}>
      {task.error ? (
        <Problem error={task.error} onRetry={load} />
      ) : (
        <Icon name="working" tone="muted" />
      )}
    </div>
  );
}
