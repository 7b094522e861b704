import { HostlerError } from "hostler";
import { useState } from "preact/hooks";
import { Composer } from "../composer/Composer.tsx";
import { type Draft, sendDraft } from "../composer/draft.ts";
import { PinnedOptions } from "../composer/Options.tsx";
import { type Choices, merged, useSettings } from "../composer/settings.ts";
import { catalogFailure, isUsable, loadCatalog, providers, server } from "../state/catalog.ts";
import { go, linkTo } from "../state/route.ts";
import { api } from "../state/session.ts";
import { stored } from "../state/stored.ts";
import { folderOf, threads } from "../state/threads.ts";
import { Empty } from "../ui/Empty.tsx";
import { baseName } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";
import { Bar, Page } from "../ui/Page.tsx";
import { Picker } from "../ui/Picker.tsx";
import { Problem } from "../ui/Problem.tsx";

/** Empty for a private folder. */
const folder = stored("folder", "");

export function NewThread() {
  const [unsent, setUnsent] = useState<Choices>({});
  const [persona, setPersona] = useState("");
  const [wantsWorktree, setWorktree] = useState(false);
  const personas = useLoad(() => api().listPersonas(), []).value?.data ?? [];
  const { provider, model, mode } = personas.find((it) => it.name === persona) ?? {};
  const preset = {
    provider: provider ?? undefined,
    model: model ?? undefined,
    mode: mode ?? undefined,
  };
  const cwd = folder.value || undefined;
  const settings = useSettings(preset, cwd, {
    unsent,
    change: (choices) => setUnsent(merged(unsent, choices)),
    markSent: () => setUnsent({}),
  });
  const canBranch = cwd && !settings.provider?.capabilities.lacks?.includes("folder");

  const start = async (draft: Draft) => {
    const worktree = Boolean(canBranch && wantsWorktree);
    const wanted = { ...unsent, cwd, persona: persona || undefined, worktree };
    const { id } = await api().createThread(wanted, { idempotencyKey: draft.key });
    try {
      await sendDraft(id, draft, {});
    } catch (error) {
      // If the reply was only lost, the turn may be running, and the next try finds this thread.
      if (error instanceof HostlerError)
        await api()
          .deleteThread(id)
          .catch(() => undefined);
      throw error;
    }
    go(linkTo(id));
  };

  return (
    <>
      <Bar title="New thread" />
      <Page>
        {providers.value?.some(isUsable) === false ? (
          <Empty icon="providers" title="No provider is ready">
            <p class="muted">Install an agent and sign in, or add a model endpoint.</p>
            <a class="button primary" href="#/providers">
              Set one up
            </a>
          </Empty>
        ) : (
          <div class="stack welcome">
            <h2>What should be done?</h2>
            <Problem error={catalogFailure.value} onRetry={loadCatalog} />
            <Composer settings={settings} onStart={start} />
            <div class="cluster">
              <FolderChooser />
              {canBranch && (
                <button
                  type="button"
                  class="chip"
                  title="Work on a git branch and a copy of its own"
                  aria-pressed={wantsWorktree}
                  onClick={() => setWorktree(!wantsWorktree)}
                >
                  <Icon name={wantsWorktree ? "check" : "fork"} />
                  Worktree
                </button>
              )}
              {personas.length > 0 && (
                <Picker
                  label="Persona"
                  icon="prompt"
                  value={persona}
                  picks={[
                    { value: "", label: "No persona" },
                    ...personas.map(({ name, description }) => ({
                      value: name,
                      label: name,
                      detail: description ?? undefined,
                    })),
                  ]}
                  onPick={setPersona}
                />
              )}
              <PinnedOptions settings={settings} placement="header" />
            </div>
          </div>
        )}
      </Page>
    </>
  );
}

function FolderChooser() {
  const used = [...(threads.value?.values() ?? [])].flatMap((thread) => folderOf(thread) ?? []);
  const paths = new Set([folder.value, ...used, ...(server.value?.workspace_roots ?? [])]);
  paths.delete("");
  return (
    <Picker
      label="Folder"
      icon="folder"
      hint="Search, or type a path that begins with /"
      value={folder.value}
      picks={[
        { value: "", label: "A private folder", detail: "New and empty, for this thread alone" },
        ...[...paths].map((path) => ({ value: path, label: baseName(path), detail: path })),
      ]}
      accepts={(text) => text.startsWith("/")}
      onPick={(path) => {
        folder.value = path;
      }}
    />
  );
}
