import type { FileChange, Item, Todo } from "hostler";
import { CodeBlock } from "../text/CodeBlock.tsx";
import { Diff } from "../text/Diff.tsx";
import { Markdown } from "../text/Markdown.tsx";
import { Output } from "../text/Output.tsx";
import { revealed } from "../text/terminal.ts";
import { baseName, relativeTo, words } from "../ui/format.ts";
import { Icon } from "../ui/Icon.tsx";
import { Download, StoredFile } from "./Blobs.tsx";

interface Props {
  item: Item;
  thread: string;
  cwd: string;
}

function hasInput({ input, command, changes, todos, path, kind }: Item): boolean {
  const isShownBetter =
    command || changes || todos || kind === "plan" || (path && kind !== "search");
  return input !== undefined && input !== null && !isShownBetter && JSON.stringify(input) !== "{}";
}

export function hasDetails(item: Item): boolean {
  const { text, command, output, changes, todos, detail, blob } = item;
  return Boolean(text || command || output || changes || todos || detail || blob) || hasInput(item);
}

/** Whichever fields an item has. It never asks for the kind, so an unknown one is drawn too. */
export function Details({ item, thread, cwd }: Props) {
  const isRunning = item.status === "running";
  const isImage = item.blob?.media_type.startsWith("image/");
  // The row's head has all of a short command.
  const isCommandLong = item.command && (item.command.length > 40 || item.command.includes("\n"));
  const isOutputNews = !(item.changes || item.todos) || item.status !== "completed";
  return (
    <>
      {item.detail && <p class="plain aside">{item.detail}</p>}
      {item.text && <Markdown text={item.text} />}
      {item.command && (isCommandLong || !item.output) && !isRunning && (
        <Command command={item.command} />
      )}
      {hasInput(item) && <Json value={item.input} />}
      {item.input_blob && (
        <Download
          thread={thread}
          blob={item.input_blob}
          name="input.json"
          label="All of the input"
        />
      )}
      {item.changes && <Changes changes={item.changes} thread={thread} cwd={cwd} />}
      {item.todos && <Todos todos={item.todos} />}
      {item.output && isOutputNews && <Output text={item.output} isLive={isRunning} />}
      {item.blob && isImage && (
        <StoredFile thread={thread} blob={item.blob} name={baseName(item.path ?? item.title)} />
      )}
      {item.blob && !isImage && (
        <Download thread={thread} blob={item.blob} name="output.txt" label="All of the output" />
      )}
    </>
  );
}

export function Command({ command }: { command: string }) {
  return <CodeBlock code={revealed(command)} language="bash" wraps />;
}

export function Json({ value }: { value: unknown }) {
  const code = typeof value === "string" ? value : JSON.stringify(value, null, 2);
  return <CodeBlock code={revealed(code)} language="json" wraps />;
}

const CHANGE_NOTES = new Map([
  ["add", "new"],
  ["delete", "deleted"],
]);

export function Changes({ changes, thread, cwd }: Omit<Props, "item"> & { changes: FileChange[] }) {
  return (
    <>
      {changes.map(({ path, kind, diff, moved_to, blob }, index) => (
        <div key={index} class="stack">
          <Diff
            path={relativeTo(cwd, path)}
            note={
              moved_to ? `moved to ${revealed(relativeTo(cwd, moved_to))}` : CHANGE_NOTES.get(kind)
            }
            diff={diff}
          />
          {blob && (
            <Download
              thread={thread}
              blob={blob}
              name="change.diff"
              label="This is cut short. All of it"
            />
          )}
        </div>
      ))}
    </>
  );
}

const TODO_ICONS = new Map([
  ["completed", "done"],
  ["in_progress", "dot"],
  ["cancelled", "close"],
]);

function Todos({ todos }: { todos: Todo[] }) {
  return (
    <ul class="todos">
      {todos.map(({ text, status }, index) => (
        <li key={index} class={TODO_ICONS.has(status) ? status : undefined}>
          <Icon name={TODO_ICONS.get(status) ?? "circle"} />
          <span class="unseen">{words(status)}: </span>
          <span>{text}</span>
        </li>
      ))}
    </ul>
  );
}
