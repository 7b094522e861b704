import type { Thread } from "hostler";
import type { ComponentChildren } from "preact";
import { ActionDialog } from "../providers/ActionDialog.tsx";
import { can, providerNamed } from "../state/catalog.ts";
import { attempt } from "../state/failures.ts";
import { go, linkTo } from "../state/route.ts";
import { api } from "../state/session.ts";
import { remember, titleOf } from "../state/threads.ts";
import type { History } from "../timeline/history.ts";
import { FormDialog } from "../ui/FormDialog.tsx";
import { count } from "../ui/format.ts";
import type { MenuEntry } from "../ui/Menu.tsx";

/** A thread, and the place for a dialog about it. */
interface Scene {
  thread: Thread;
  show: (dialog: ComponentChildren) => void;
  close: () => void;
}

type Entries = (MenuEntry | false)[];

export function setArchived(thread: Thread, archived: boolean): Promise<void> {
  return attempt(async () => remember(await api().updateThread(thread.id, { archived })));
}

function fork(thread: Thread, turn?: string): Promise<void> {
  return attempt(async () => go(linkTo((await api().forkThread(thread.id, { turn })).id)));
}

/** Each is offered only where the provider has it, and while it can work. */
export function threadActions({ thread, show, close }: Scene): Entries {
  const provider = providerNamed(thread.provider);
  const isIdle = thread.status === "idle";
  const hasTurns = thread.turns > 0;
  const rename = (
    <FormDialog
      title="Rename the thread"
      verb="Rename"
      onClose={close}
      onSubmit={async (form) =>
        remember(await api().updateThread(thread.id, { title: String(form.get("title")) }))
      }
    >
      <input name="title" aria-label="Title" required defaultValue={thread.title ?? ""} />
    </FormDialog>
  );
  const remove = (
    <FormDialog
      title="Delete the thread?"
      verb="Delete"
      isDangerous
      onClose={close}
      onSubmit={async () => {
        await api().deleteThread(thread.id);
        go("#/");
      }}
    >
      <p>The history of “{titleOf(thread)}” will be gone for good.</p>
    </FormDialog>
  );
  return [
    { label: "Rename", icon: "rename", run: () => show(rename) },
    can(provider, "fork") && hasTurns && { label: "Fork", icon: "fork", run: () => fork(thread) },
    can(provider, "compact") &&
      isIdle &&
      hasTurns &&
      !thread.archived && {
        label: "Compact",
        icon: "compaction",
        run: () => attempt(() => api().compactThread(thread.id)),
      },
    ...(provider?.actions ?? []).map((action) => ({
      label: action.label,
      icon: action.icon ?? "run",
      run: () =>
        show(<ActionDialog provider={provider?.name ?? ""} action={action} onClose={close} />),
    })),
    isIdle && {
      label: thread.archived ? "Unarchive" : "Archive",
      icon: "archive",
      run: () => setArchived(thread, !thread.archived),
    },
    isIdle && { label: "Delete", icon: "trash", isDangerous: true, run: () => show(remove) },
  ];
}

export function turnActions(
  { thread, show, close }: Scene,
  turn: string,
  history: History,
): Entries {
  const provider = providerNamed(thread.provider);
  const kept = history.turns.peek().filter((it) => !it.peek().isRewound);
  const later = kept.length - 1 - kept.findIndex((it) => it.peek().id === turn);
  const rewind = (
    <FormDialog
      title="Rewind to here?"
      verb="Rewind"
      onClose={close}
      onSubmit={() => api().rewindThread(thread.id, { to_turn: turn })}
    >
      <p>The agent will forget {count(later, "later turn")}. Files stay as they are now.</p>
    </FormDialog>
  );
  return [
    can(provider, later > 0 ? "rewind" : "fork") && {
      label: "Fork from here",
      icon: "fork",
      run: () => fork(thread, turn),
    },
    can(provider, "rewind") &&
      later > 0 &&
      thread.status === "idle" &&
      !thread.archived && { label: "Rewind to here", icon: "reset", run: () => show(rewind) },
  ];
}
