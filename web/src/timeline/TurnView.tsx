import type { Signal } from "@preact/signals";
import type { TurnEnded } from "hostler";
import { useEffect, useMemo, useState } from "preact/hooks";
import { labelOf } from "../state/catalog.ts";
import { CopyButton } from "../ui/CopyButton.tsx";
import { cost, duration, joined, moment, short, tokensOf } from "../ui/format.ts";
import { Icon } from "../ui/Icon.tsx";
import { Menu, type MenuEntry } from "../ui/Menu.tsx";
import { Problem } from "../ui/Problem.tsx";
import { usePlace } from "./context.ts";
import { Json } from "./Details.tsx";
import type { TurnState } from "./history.ts";
import { Prompt, Remark, Rows } from "./RowViews.tsx";
import { rowsOf } from "./rows.ts";
import { Slice } from "./Slices.tsx";
import { Step } from "./Step.tsx";

/** What can be done from the end of a turn. */
export type TurnActions = (turn: string) => (MenuEntry | false)[];

interface Props {
  cell: Signal<TurnState>;
  /** The provider of the turn before. */
  provider: string | undefined;
  isAtEnd: boolean;
  actions: TurnActions;
}

export function TurnView({ cell, provider, isAtEnd, actions }: Props) {
  const turn = cell.value;
  const rows = useMemo(() => rowsOf(turn.entries, provider), [turn.entries, provider]);
  if (turn.isQueued) return null;
  const { id, ending } = turn;
  const content = () => (
    <>
      {turn.isAgents && <Remark icon="delegation">The agent went on by itself.</Remark>}
      {turn.input && <Prompt text={turn.input} />}
      <Rows rows={rows} isAtEnd={isAtEnd} />
      {ending && (
        <Slice length={1} isAtEnd={isAtEnd}>
          {() => <Ending turn={turn} ending={ending} entries={turn.isRewound ? [] : actions(id)} />}
        </Slice>
      )}
    </>
  );
  if (!turn.isRewound) return content();
  const prompt = rows.find((row) => row.type === "item")?.item.peek().text ?? turn.input;
  const head = (
    <>
      <Icon name="reset" />
      <span>Rewound</span>
      <s class="clipped">{prompt?.slice(0, 200)}</s>
    </>
  );
  return <Step id={id} head={head} body={content} />;
}

const OUTCOMES = new Map([
  ["cancelled", "Stopped"],
  ["failed", "Failed"],
  ["interrupted", "Interrupted"],
]);

interface EndingProps {
  turn: TurnState;
  ending: TurnEnded;
  entries: ReturnType<TurnActions>;
}

function Ending({ turn, ending, entries }: EndingProps) {
  const { outcome, usage } = ending;
  const tokens = tokensOf(usage);
  return (
    <>
      {ending.output !== null && ending.output !== undefined && <Json value={ending.output} />}
      <Problem error={ending.error} isPast />
      <div class="ending">
        {outcome !== "completed" && (
          <span class={outcome === "failed" ? "tag bad" : "tag"}>
            {OUTCOMES.get(outcome) ?? outcome}
          </span>
        )}
        <small title={moment(turn.time)}>
          {joined(
            labelOf(ending.provider),
            ending.model,
            duration(ending.duration_ms),
            tokens > 0 && `${short(tokens)} tokens`,
            cost(usage.cost),
          )}
        </small>
        <span class="tools">
          {ending.text && <CopyButton text={ending.text} label="Copy the answer" />}
          <Menu label="Turn actions" entries={entries} />
        </span>
      </div>
    </>
  );
}

/** The line under a turn that is running. */
export function Progress({ since, label }: { since: string; label: string }) {
  const update = usePlace().history.usage.value;
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  const ms = Math.max(0, now - Date.parse(since));
  const tokens = tokensOf(update?.usage);
  const fill = (update?.context_tokens ?? 0) / (update?.context_window ?? Infinity);
  return (
    <div class="ending">
      <small>
        {joined(
          label,
          ms < 10_000 ? `${Math.floor(ms / 1000)}s` : duration(ms),
          tokens > 0 && `${short(tokens)} tokens`,
          cost(update?.usage.cost),
          fill >= 0.01 && `context ${Math.round(fill * 100)}% full`,
        )}
      </small>
    </div>
  );
}
