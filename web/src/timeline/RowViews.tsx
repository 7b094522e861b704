import type { Signal } from "@preact/signals";
import type { Item, Request, RequestClosed } from "hostler";
import type { ComponentChildren } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { labelOf } from "../state/catalog.ts";
import { linkTo } from "../state/route.ts";
import { Markdown } from "../text/Markdown.tsx";
import { baseName, count, joined, words } from "../ui/format.ts";
import { Icon } from "../ui/Icon.tsx";
import { Sentence } from "../ui/Problem.tsx";
import { StoredFile } from "./Blobs.tsx";
import { usePlace } from "./context.ts";
import { Details, hasDetails } from "./Details.tsx";
import type { Row } from "./rows.ts";
import { Slices } from "./Slices.tsx";
import { Step } from "./Step.tsx";

export function Rows({ rows, isAtEnd }: { rows: Row[]; isAtEnd?: boolean }) {
  return <Slices rows={rows} draw={draw} isAtEnd={isAtEnd} />;
}

function draw(row: Row): ComponentChildren {
  switch (row.type) {
    case "item": {
      const inner = row.children.length > 0 ? row.children : undefined;
      return <ItemRow key={row.seq} cell={row.item} inner={inner} />;
    }
    case "answer":
      return <Answered key={row.seq} request={row.request} closed={row.closed} />;
    case "retry":
      return (
        <Remark key={row.seq} icon="refresh">
          {row.count > 1 ? `Retried ${row.count} times` : "Retried"}: {row.message}
        </Remark>
      );
    case "remark":
      return (
        <Remark key={row.seq} icon={row.icon}>
          <Sentence text={row.message} />
        </Remark>
      );
    case "handover":
      return <Handover key={row.seq} {...row} />;
  }
}

export function Remark({ icon, children }: { icon: string; children: ComponentChildren }) {
  return (
    <p class="remark">
      <Icon name={icon} />
      <span>{children}</span>
    </p>
  );
}

function Handover({ from, to, model, reason, cause }: Extract<Row, { type: "handover" }>) {
  const source = from && from !== to ? ` from ${labelOf(from)}` : "";
  return (
    <div class="handover" role="note">
      <span class="tag accent">
        <Icon name="handover" />
        {joined(to ? `Changed${source} to ${labelOf(to)}` : "Changing provider", model)}
      </span>
      <small>
        <Sentence text={reason} />
      </small>
      {cause && <small>{cause}</small>}
    </div>
  );
}

const DECISIONS = new Map([
  ["allow", "Allowed"],
  ["deny", "Denied"],
  ["submit", "Answered"],
  ["dismiss", "Dismissed"],
]);
const SCOPES = new Map([
  ["thread", " for this thread"],
  ["always", " always"],
]);

function Answered({ request, closed }: { request: Request; closed: RequestClosed }) {
  const { answer, by, outcome } = closed;
  if (outcome === "cancelled") return null;
  if (outcome !== "answered" || !answer) {
    return <Remark icon="clock">Nobody answered: {request.title}</Remark>;
  }
  const decider = by.kind === "user" ? by.actor : `the ${by.kind} ${by.rule ?? ""}`.trim();
  const verdict = `${DECISIONS.get(answer.decision) ?? answer.decision}${SCOPES.get(answer.scope ?? "") ?? ""}`;
  const given = request.questions?.flatMap(({ id, text }) => {
    const chosen = answer.answers?.[id];
    return chosen ? [`${text} ${chosen.join(", ")}`] : [];
  });
  const subject = request.item_id && request.kind !== "question" ? undefined : request.title;
  const said = joined(...(given?.length ? given : [subject]), answer.message);
  return (
    <Remark icon={["allow", "submit"].includes(answer.decision) ? "check" : "close"}>
      {verdict}
      {decider && ` by ${decider}`}
      {said && `: ${said}`}
    </Remark>
  );
}

export function Prompt({ text, children }: { text: string; children?: ComponentChildren }) {
  return (
    <div class="prompt">
      {children}
      <p class="plain" tabIndex={text.length > 300 || text.split("\n").length > 15 ? 0 : undefined}>
        <span class="unseen">Prompt: </span>
        {text}
      </p>
    </div>
  );
}

/** Kinds whose title is a command, a path or a tool's name. */
const VERBS = new Map([
  ["command", ""],
  ["file_change", "Edit"],
  ["file_read", "Read"],
  ["search", "Search"],
  ["tool", ""],
]);
const OPEN_KINDS = new Set(["file_change", "todos", "plan", "image", "extension"]);

/** Only this is drawn again when its item grows. */
function ItemRow({ cell, inner }: { cell: Signal<Item>; inner?: Row[] }) {
  const { thread, cwd } = usePlace();
  const [failure] = useErrorBoundary();
  const item = cell.value;
  const isRunning = item.status === "running";
  if (item.status === "withdrawn") return null;
  if (failure) return <Remark icon="alert">This could not be drawn: {item.title}</Remark>;
  if (item.kind === "prompt") {
    return (
      <Prompt text={item.text ?? ""}>
        {item.attachments?.map(({ path, blob }) => (
          <StoredFile key={path} thread={thread} blob={blob} name={baseName(path)} />
        ))}
      </Prompt>
    );
  }
  if (item.kind === "message") {
    return (
      <div class="message">
        <Markdown text={item.text ?? ""} />
      </div>
    );
  }
  if (item.kind === "reasoning") return <Reasoning item={item} />;

  const verb = VERBS.get(item.kind);
  const head = (
    <>
      <Icon name={isRunning ? "working" : item.icon || item.kind} />
      {verb && !item.title.startsWith(verb) && <span>{verb}</span>}
      <span class={verb === undefined ? "clipped" : "clipped mono"}>
        {item.title.replaceAll(`${cwd}/`, "")}
      </span>
      {inner && <small>{count(inner.length, "step")}</small>}
      {item.background && isRunning && <span class="tag">In the background</span>}
      <Outcome item={item} />
    </>
  );
  const body = () => (
    <>
      {inner ? (
        <div class="nested">
          <Rows rows={inner} isAtEnd />
        </div>
      ) : (
        <Details item={item} thread={thread} cwd={cwd} />
      )}
      {inner && item.output && !endsWith(inner, item.output) && (
        <Details item={{ ...item, input: null }} thread={thread} cwd={cwd} />
      )}
      {item.thread && <a href={linkTo(item.thread)}>Open its thread</a>}
    </>
  );
  // While an edit or a plan is running, the card that asks about it shows it.
  const opens = isRunning
    ? Boolean(item.output || inner || item.todos)
    : OPEN_KINDS.has(item.kind) && item.status === "completed";
  const hasBody = Boolean(inner || item.thread) || hasDetails(item);
  return <Step id={item.id} head={head} opens={opens} body={hasBody && body} />;
}

/** A sub-agent's result is mostly its last message again. */
function endsWith(rows: Row[], text: string): boolean {
  const last = rows.at(-1);
  return last?.type === "item" && last.item.peek().text?.trim() === text.trim();
}

function Outcome({ item: { status, exit_code } }: { item: Item }) {
  if (status === "running" || status === "completed") return null;
  const text = status === "failed" && exit_code ? `Exit ${exit_code}` : words(status);
  return <span class={status === "failed" ? "tag bad" : "tag"}>{text}</span>;
}

function Reasoning({ item }: { item: Item }) {
  const isRunning = item.status === "running";
  const gist = /\S.{0,200}/.exec(item.text ?? "")?.[0].replaceAll("**", "");
  const head = (
    <>
      <Icon name={isRunning ? "working" : "reasoning"} />
      <span>{isRunning ? "Thinking" : "Thought"}</span>
      <i class="clipped">{gist}</i>
    </>
  );
  const body = () => (
    <div class="aside">
      <Markdown text={item.text ?? ""} />
    </div>
  );
  return <Step id={item.id} head={head} body={Boolean(gist) && body} />;
}
