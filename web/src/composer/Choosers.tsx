import { isUsable, labelOf, providers, server } from "../state/catalog.ts";
import { joined, short, words } from "../ui/format.ts";
import { Picker } from "../ui/Picker.tsx";
import type { Settings } from "./settings.ts";

interface Props {
  settings: Settings;
}

export function ProviderChooser({ settings: { providerName, provider, change } }: Props) {
  const picks = (providers.value ?? [])
    .filter((it) => isUsable(it) || it.name === providerName)
    .map((it) => ({
      value: it.name,
      label: labelOf(it.name),
      detail: joined(it.name, it.status !== "ready" && (it.reason ?? words(it.status))),
    }));
  return (
    <Picker
      label="Provider"
      icon={provider?.icon ?? "providers"}
      value={providerName}
      face={labelOf(providerName) || "No provider"}
      picks={picks}
      onPick={(name) => name !== providerName && change({ provider: name })}
    />
  );
}

export function ModelChooser({ settings: { model, models, modelId, modelInfo, change } }: Props) {
  const picks = models.map((it) => ({
    value: it.id,
    label: it.label ?? it.id,
    detail: joined(
      it.label && it.id,
      ...(it.aliases ?? []),
      Boolean(it.context_window) && `${short(it.context_window ?? 0)} context`,
    ),
  }));
  return (
    <Picker
      label="Model"
      value={model}
      face={modelInfo?.label ?? modelId ?? "Default model"}
      picks={[{ value: "", label: "Default", detail: "Left to the provider" }, ...picks]}
      accepts={() => true}
      onPick={(model) => change({ model })}
    />
  );
}

/** From the narrowest to the widest. */
const MODES = new Map([
  ["read-only", "Reads. All else is refused"],
  ["plan", "Reads, then asks you to approve a plan"],
  ["supervised", "Asks before it edits or runs anything"],
  ["accept-edits", "Edits in its folder. Asks before commands"],
  ["auto", "Also does what its sandbox allows"],
  ["full", "Does anything without asking"],
]);

export function ModeChooser({ settings: { provider, mode, change } }: Props) {
  const names = [...MODES.keys()];
  const widest = names.indexOf(server.value?.max_mode ?? "full");
  const picks = (provider?.capabilities.modes ?? [])
    .filter((name) => names.indexOf(name) <= widest)
    .map((value) => ({
      value,
      label: words(value),
      detail: MODES.get(value),
      tone: value === "full" ? "warning" : undefined,
    }));
  return (
    <Picker
      label="Mode"
      icon="mode"
      value={mode}
      face={words(mode)}
      picks={picks}
      onPick={(mode) => change({ mode })}
    />
  );
}
