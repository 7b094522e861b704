import type { Mode, ModelInfo, OptionInfo, ProviderInfo, Thread } from "hostler";
import { useState } from "preact/hooks";
import { providerNamed, providers, server } from "../state/catalog.ts";
import { attempt } from "../state/failures.ts";
import { api } from "../state/session.ts";
import { remember } from "../state/threads.ts";
import { useLoad } from "../ui/hooks.ts";

/** As the API takes them: what is absent stays, and empty text takes a setting away. */
export interface Choices {
  provider?: string;
  model?: string;
  mode?: Mode;
  model_options?: Record<string, string>;
}

/** What the next turn will run with, and all that the controls are drawn from. */
export interface Settings {
  providerName: string;
  provider: ProviderInfo | undefined;
  /** Empty leaves it to the provider. */
  model: string;
  models: ModelInfo[];
  /** The model in force, where it is known. */
  modelId: string | undefined;
  modelInfo: ModelInfo | undefined;
  mode: Mode;
  options: OptionInfo[];
  values: Record<string, string>;
  /** The choices that the server does not have yet, which go with the next turn. */
  unsent: Choices;
  change: (choices: Choices) => void;
  markSent: () => void;
}

/** A model and its options never cross to another provider. */
export function merged(before: Choices, after: Choices): Choices {
  if (after.provider !== undefined) return { mode: before.mode, ...after };
  const options = { ...before.model_options, ...after.model_options };
  return { ...before, ...after, model_options: Object.keys(options).length ? options : undefined };
}

type Editing = Pick<Settings, "unsent" | "change" | "markSent">;

export function useSettings(saved: Choices, cwd: string | undefined, editing: Editing): Settings {
  const chosen = merged(saved, editing.unsent);
  const providerName = chosen.provider ?? providers.value?.find((it) => it.default)?.name ?? "";
  const provider = providerNamed(providerName);
  const list = useLoad(
    async () =>
      provider ? (await api().listModels({ provider: providerName, cwd })).data[0] : undefined,
    [provider?.name, provider?.status, cwd],
  );
  const models = list.value?.models ?? [];
  const model = chosen.model ?? "";
  const modelId = model || provider?.model || models.find((it) => it.default)?.id;
  const modelInfo = models.find((it) => it.id === modelId || it.aliases?.includes(modelId ?? ""));
  const values = chosen.model_options ?? {};
  const described = modelInfo?.options ?? [];
  // What was set elsewhere, or for another model, can still be seen and reset.
  const others = Object.keys(values).filter(
    (id) => values[id] && !described.some((it) => it.id === id),
  );
  return {
    ...editing,
    providerName,
    provider,
    model,
    models,
    modelId,
    modelInfo,
    mode: chosen.mode ?? server.value?.default_mode ?? "supervised",
    options: [...described, ...others.map(plainOption)],
    values,
  };
}

function plainOption(id: string): OptionInfo {
  return { id, label: id, kind: "text", tone: "neutral", placement: "settings", pinned: false };
}

let saving = Promise.resolve();

/** Changes go one at a time, and a prompt after them, since requests can overtake each other. */
export function allSaved(): Promise<void> {
  return saving;
}

/** An idle thread takes a change at once. A busy one takes it with the next turn. */
export function useThreadSettings(thread: Thread): Settings {
  const [unsent, setUnsent] = useState<Choices>({});
  const saved = {
    provider: thread.provider ?? undefined,
    model: thread.model ?? undefined,
    mode: thread.mode,
    model_options: thread.options?.model_options,
  };
  const change = (choices: Choices) => {
    const all = merged(unsent, choices);
    setUnsent(all);
    if (thread.status !== "idle") return;
    const earlier = saving;
    saving = attempt(async () => {
      await earlier;
      try {
        remember(await api().updateThread(thread.id, all));
      } finally {
        setUnsent((now) => (now === all ? {} : now));
      }
    });
  };
  return useSettings(saved, thread.cwd, { unsent, change, markSent: () => setUnsent({}) });
}
