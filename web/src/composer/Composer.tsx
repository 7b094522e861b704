import { HostlerError, type Thread } from "hostler";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { can, labelOf, providerNamed } from "../state/catalog.ts";
import { useTask } from "../ui/hooks.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { Problem } from "../ui/Problem.tsx";
import { ModeChooser, ModelChooser, ProviderChooser } from "./Choosers.tsx";
import { type Draft, draftOf, newDraft, sendDraft } from "./draft.ts";
import { PinnedOptions } from "./Options.tsx";
import { SettingsPanel } from "./SettingsPanel.tsx";
import { allSaved, type Settings } from "./settings.ts";

type Props = { settings: Settings } & (
  | { thread: Thread; onStop: () => Promise<void>; onSent: () => void }
  | { thread?: undefined; onStart: (draft: Draft) => Promise<void> }
);

/** On a touch screen Enter makes a new line, and the keyboard opens only when asked for. */
const hasKeyboard = () => matchMedia("(hover: hover)").matches;

export function Composer(props: Props) {
  const { thread, settings } = props;
  const draft = draftOf(thread?.id ?? "");
  const { text, files } = draft.value;
  const sending = useTask();
  const stopping = useTask();
  const [areSettingsOpen, setSettingsOpen] = useState(false);
  const area = useRef<HTMLTextAreaElement>(null);
  const picker = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (hasKeyboard()) area.current?.focus();
  }, []);

  const isBusy = thread !== undefined && thread.status !== "idle";
  const isUnchanged = Object.values(settings.unsent).every((choice) => choice === undefined);
  const canSteer = isBusy && isUnchanged && can(providerNamed(thread.provider), "steer");
  const canAttach = can(settings.provider, "files") || can(settings.provider, "images");
  const isEmpty = text.trim() === "";
  const edit = (next: Partial<Draft>) => {
    draft.value = newDraft(next.text ?? draft.peek().text, next.files ?? draft.peek().files);
  };
  const attach = (event: Event, given: FileList | null | undefined) => {
    if (!given?.length || !canAttach) return;
    event.preventDefault();
    edit({ files: [...files, ...given] });
  };

  const send = (how: "queue" | "steer") =>
    !isEmpty &&
    sending.run(async () => {
      const sent = draft.peek();
      await allSaved();
      try {
        if (props.thread)
          await sendDraft(props.thread.id, sent, { ...settings.unsent, if_busy: how });
        else await props.onStart(sent);
      } catch (error) {
        // A refusal is final, so the next try is a new request.
        if (error instanceof HostlerError) edit({});
        throw error;
      }
      // What was typed meanwhile stays.
      const typed = draft.peek().text;
      edit({
        text: typed.startsWith(sent.text) ? typed.slice(sent.text.length) : typed,
        files: [],
      });
      settings.markSent();
      if (props.thread) props.onSent();
    });
  const onKeyDown = (event: KeyboardEvent) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    const isCommanded = event.ctrlKey || event.metaKey;
    if (!isCommanded && !hasKeyboard()) return;
    event.preventDefault();
    send(isCommanded && canSteer ? "steer" : "queue");
  };
  const invitation = thread ? `Message ${labelOf(settings.providerName)}` : "Describe the task";

  return (
    <section
      class="composer"
      aria-label="Composer"
      onDragOver={(event) => event.dataTransfer?.types.includes("Files") && event.preventDefault()}
      onDrop={(event) => {
        if (event.dataTransfer?.files.length) event.preventDefault();
        attach(event, event.dataTransfer?.files);
      }}
    >
      <Problem error={sending.error ?? stopping.error} />
      {files.length > 0 && (
        <div class="cluster">
          {files.map((file, index) => (
            <span key={index} class="attached">
              <span class="clipped">{file.name}</span>
              <IconButton
                icon="close"
                label={`Remove ${file.name}`}
                onClick={() => edit({ files: files.toSpliced(index, 1) })}
              />
            </span>
          ))}
        </div>
      )}
      <textarea
        ref={area}
        aria-label="Prompt"
        placeholder={
          isBusy ? `Queue a message${canSteer ? ", or steer this turn" : ""}` : invitation
        }
        rows={2}
        value={text}
        onInput={(event) => edit({ text: event.currentTarget.value })}
        onKeyDown={onKeyDown}
        onPaste={(event) => attach(event, event.clipboardData?.files)}
      />
      <footer>
        <div class="cluster">
          {canAttach && (
            <IconButton icon="attach" label="Attach" onClick={() => picker.current?.click()} />
          )}
          <input
            ref={picker}
            type="file"
            hidden
            multiple
            accept={can(settings.provider, "files") ? undefined : "image/*"}
            onChange={(event) => {
              attach(event, event.currentTarget.files);
              event.currentTarget.value = "";
            }}
          />
          <IconButton icon="settings" label="Settings" onClick={() => setSettingsOpen(true)} />
          <ProviderChooser settings={settings} />
          <ModelChooser settings={settings} />
          <ModeChooser settings={settings} />
          <PinnedOptions settings={settings} placement="composer" />
        </div>
        <div class="actions">
          {canSteer && !isEmpty && (
            <button
              type="button"
              title="Ctrl+Enter: tell the running turn"
              onClick={() => send("steer")}
            >
              Steer
            </button>
          )}
          {isBusy && !isEmpty && (
            <button
              type="button"
              class="primary"
              title="Enter: send after this turn"
              onClick={() => send("queue")}
            >
              Queue
            </button>
          )}
          {isBusy && props.thread ? (
            <button
              key="stop"
              type="button"
              class="square"
              title="Stop"
              aria-label="Stop"
              onClick={() => stopping.run(props.onStop)}
            >
              <Icon
                name={stopping.isBusy ? "working" : "stop"}
                tone={stopping.isBusy ? "" : "filled"}
              />
            </button>
          ) : (
            <button
              key="send"
              type="button"
              class="primary square"
              title="Send"
              aria-label="Send"
              disabled={isEmpty}
              onClick={() => send("queue")}
            >
              <Icon name={sending.isBusy ? "working" : "send"} />
            </button>
          )}
        </div>
      </footer>
      {areSettingsOpen && (
        <SettingsPanel settings={settings} onClose={() => setSettingsOpen(false)} />
      )}
    </section>
  );
}
