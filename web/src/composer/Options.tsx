import type { OptionInfo, Placement } from "hostler";
import { Icon } from "../ui/Icon.tsx";
import { Picker } from "../ui/Picker.tsx";
import type { Settings } from "./settings.ts";

interface Props {
  option: OptionInfo;
  settings: Settings;
  /** It stands beside its label, so it need not name itself. */
  isLabelled?: boolean;
}

/** The options that ask for a place, while they are pinned or have a value of their own. */
export function PinnedOptions({
  settings,
  placement,
}: {
  settings: Settings;
  placement: Placement;
}) {
  const shown = settings.options.filter(
    (option) => option.placement === placement && (option.pinned || settings.values[option.id]),
  );
  return (
    <>
      {shown.map((option) => (
        <OptionControl key={option.id} option={option} settings={settings} />
      ))}
    </>
  );
}

/** Drawn from the option's description alone. A kind that is not known takes plain text. */
export function OptionControl({ option, settings, isLabelled }: Props) {
  const { id, kind, label, icon, choices = [] } = option;
  const value = settings.values[id] || option.default || "";
  const set = (value: string) => settings.change({ model_options: { [id]: value } });
  const tone = option.tone === "neutral" ? undefined : option.tone;

  if (kind === "toggle") {
    const isOn = value === "true";
    const flip = () => set(String(!isOn));
    return isLabelled ? (
      <input type="checkbox" class="switch" aria-label={label} checked={isOn} onChange={flip} />
    ) : (
      <button
        type="button"
        class={`chip ${(isOn && tone) || ""}`}
        aria-pressed={isOn}
        onClick={flip}
      >
        <Icon name={icon ?? (isOn ? "done" : "circle")} />
        {label}
      </button>
    );
  }
  if (kind !== "select" && isLabelled && choices.length === 0) {
    return (
      <input
        aria-label={label}
        placeholder="Left to the agent"
        pattern={option.pattern ?? undefined}
        key={value}
        defaultValue={value}
        onChange={({ currentTarget: input }) => input.reportValidity() && set(input.value.trim())}
      />
    );
  }
  const shown = choices.find((choice) => choice.value === value)?.label ?? value;
  const named = icon ? shown : `${label}: ${shown}`;
  return (
    <Picker
      label={label}
      icon={isLabelled ? undefined : icon}
      tone={tone}
      value={value}
      face={isLabelled ? shown || "Left to the agent" : shown ? named : label}
      picks={choices}
      accepts={kind === "select" ? undefined : (text) => fits(option.pattern, text)}
      onPick={set}
    />
  );
}

function fits(pattern: string | null | undefined, text: string): boolean {
  try {
    return !pattern || new RegExp(`^(?:${pattern})$`, "u").test(text);
  } catch {
    // Not every pattern of the server's is one here, and the server checks too.
    return true;
  }
}
