import type { ComponentChildren } from "preact";
import { server } from "../state/catalog.ts";
import { Dialog } from "../ui/Dialog.tsx";
import { IconButton } from "../ui/Icon.tsx";
import { ModeChooser, ModelChooser, ProviderChooser } from "./Choosers.tsx";
import { OptionControl } from "./Options.tsx";
import type { Settings } from "./settings.ts";

/** Every setting with its value in force, and a way back to its default. */
export function SettingsPanel({ settings, onClose }: { settings: Settings; onClose: () => void }) {
  const { model, mode, options, values, change } = settings;
  const usualMode = server.value?.default_mode;
  return (
    <Dialog title="Settings" shape="panel" onClose={onClose}>
      <div class="stack">
        <div class="setting">
          <span>Provider</span>
          <ProviderChooser settings={settings} />
        </div>
        <Setting label="Model" isSet={model !== ""} onReset={() => change({ model: "" })}>
          <ModelChooser settings={settings} />
        </Setting>
        <Setting
          label="Mode"
          isSet={mode !== usualMode}
          onReset={() => change({ mode: usualMode })}
        >
          <ModeChooser settings={settings} />
        </Setting>
        {options.map((option) => (
          <Setting
            key={option.id}
            label={option.label}
            isSet={Boolean(values[option.id])}
            onReset={() => change({ model_options: { [option.id]: "" } })}
          >
            <OptionControl option={option} settings={settings} isLabelled />
          </Setting>
        ))}
        <small>
          {options.length === 0 && "No options are known for this model. "}
          Changes hold from the next turn on.
        </small>
      </div>
    </Dialog>
  );
}

interface SettingProps {
  label: string;
  isSet: boolean;
  onReset: () => void;
  children: ComponentChildren;
}

function Setting({ label, isSet, onReset, children }: SettingProps) {
  return (
    <div class="setting">
      <span>
        {label}
        <small>{isSet ? "Set for this thread" : "Default"}</small>
      </span>
      {children}
      <IconButton icon="reset" label={`Reset ${label}`} disabled={!isSet} onClick={onReset} />
    </div>
  );
}
