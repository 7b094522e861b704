import { type Answer, HostlerError, type Item, type Request, type Thread } from "hostler";
import type { ComponentChildren } from "preact";
import { useId, useMemo, useState } from "preact/hooks";
import { linkTo } from "../state/route.ts";
import { api } from "../state/session.ts";
import { Markdown } from "../text/Markdown.tsx";
import { revealed } from "../text/terminal.ts";
import { Changes, Command, Json } from "../timeline/Details.tsx";
import { useLoad, useTask } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";
import { Problem } from "../ui/Problem.tsx";
import { Fields } from "./Fields.tsx";
import { Questions, readAnswers } from "./Questions.tsx";
import { fieldsOf, readValues } from "./schema.ts";

const ICONS = new Map([
  ["approval", "mode"],
  ["plan", "plan"],
  ["tool_call", "tool"],
]);

interface Props {
  thread: Thread;
  request: Request;
  /** The item that waits, where the page has it already. */
  item?: Item;
}

/** A request with its answers. It is drawn for as long as the thread lists it. */
export function Card({ thread, request, item: known }: Props) {
  const heading = useId();
  const task = useTask();
  const [isAnswered, setAnswered] = useState(false);
  const fields = useMemo(() => fieldsOf(request.schema), [request.id]);
  const found = useLoad(async () => known ?? findItem(thread.id, request), [request.id]);
  const item = known ?? found.value;
  if (isAnswered) return null;

  const send = (form: HTMLFormElement, choice: Answer) =>
    task.run(async () => {
      const given = new FormData(form);
      const answer: Answer = { ...choice };
      const text = (name: string) => String(given.get(name) ?? "").trim();
      if (choice.decision === "deny") answer.message = text("reason") || undefined;
      if (choice.decision === "submit") {
        if (request.kind === "question")
          answer.answers = readAnswers(request.questions ?? [], given);
        else if (request.kind === "form") answer.values = readValues(fields, given);
        else answer.result = text("result");
      }
      try {
        await api().answerRequest(thread.id, request.id, answer);
      } catch (error) {
        if (!(error instanceof HostlerError && error.code === "request_closed")) throw error;
      }
      // The focus goes on from here, and never to a button that a second key press would take.
      const next = [...document.querySelectorAll<HTMLElement>(".card, .composer textarea")];
      if (form.contains(document.activeElement)) next.find((other) => other !== form)?.focus();
      setAnswered(true);
    });

  const choices = request.choices ?? [];
  const submit = (event: SubmitEvent) => {
    event.preventDefault();
    send(event.currentTarget as HTMLFormElement, { decision: "submit" });
  };
  const denyOnEnter = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.isComposing) return;
    event.preventDefault();
    const { form } = event.currentTarget as HTMLInputElement;
    if (form) send(form, { decision: "deny" });
  };

  return (
    <form
      class="card stack"
      aria-labelledby={heading}
      tabIndex={-1}
      onSubmit={
        choices.some((it) => it.decision === "submit") ? submit : (it) => it.preventDefault()
      }
    >
      <header>
        <Icon name={ICONS.get(request.kind) ?? "question"} tone="warning" />
        <h2 id={heading}>{headingOf(request, thread.cwd)}</h2>
        {request.thread && <a href={linkTo(request.thread)}>from a child thread</a>}
        <kbd class="last" title="Brings the focus here">
          Alt A
        </kbd>
      </header>
      {request.reason && request.reason !== request.title && (
        <p class="plain muted">{request.reason}</p>
      )}
      <Subject thread={thread} request={request} item={item} />
      <Problem error={!item && found.error} onRetry={found.reload} />
      {request.questions && <Questions questions={request.questions} />}
      {fields.length > 0 && <Fields fields={fields} />}
      {request.kind === "tool_call" && (
        <textarea
          name="result"
          rows={2}
          aria-label="The tool's result"
          placeholder="The tool's result"
        />
      )}
      <Problem error={task.error} />
      <div class="cluster">
        {choices.map(({ label, decision, scope }, index) => (
          <button
            key={label}
            type={decision === "submit" ? "submit" : "button"}
            class={index === 0 ? "primary" : undefined}
            title={scope === "once" ? undefined : `Grants ${request.rules?.join(", ")}`}
            onClick={({ currentTarget: { form } }) => {
              if (form && decision !== "submit") send(form, { decision, scope });
            }}
          >
            {label}
          </button>
        ))}
        {choices.some((it) => it.decision === "deny") && (
          <input
            class="reason"
            name="reason"
            autocomplete="off"
            aria-label="Refuse, and say why"
            placeholder="Or say why not…"
            onKeyDown={denyOnEnter}
          />
        )}
      </div>
    </form>
  );
}

function headingOf({ kind, action, title, questions }: Request, cwd: string): string {
  if (action?.command) return "Run this command?";
  if (kind === "question") return questions?.length === 1 ? "A question" : "Some questions";
  return revealed(title.replaceAll(`${cwd}/`, ""));
}

/** What is asked about: a command, a diff, a plan or a tool's arguments. */
function Subject({ thread, request, item }: Props) {
  const { action, kind } = request;
  const input = request.input ?? (action?.kind === "tool" ? item?.input : undefined);
  let shown: ComponentChildren;
  if (action?.command) shown = <Command command={action.command} />;
  else if (item?.changes)
    shown = <Changes changes={item.changes} thread={thread.id} cwd={thread.cwd} />;
  else if (kind === "plan" && item?.text) shown = <Markdown text={item.text} />;
  else if (input) shown = <Json value={input} />;
  else return null;
  return (
    <>
      <div class="subject stack" tabIndex={0}>
        {shown}
      </div>
      {action?.cwd && action.cwd !== thread.cwd && <small>In {revealed(action.cwd)}</small>}
    </>
  );
}

async function findItem(thread: string, { item_id, action }: Request): Promise<Item | undefined> {
  if (!item_id || action?.command) return undefined;
  const { turns } = await api().getTimeline(thread, { limit: 500 });
  const items = turns.flatMap((turn) =>
    turn.entries.flatMap((it) => (it.type === "item" ? it.item : [])),
  );
  return items.find((item) => item.id === item_id);
}
