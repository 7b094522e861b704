import { type Signal, signal } from "@preact/signals";
import { h } from "preact";
import { api } from "../state/session.ts";
import { ICONS } from "./icons.ts";

/** A name that nobody knows, such as a removed plugin's, gets the icon of an extension. */
export function Icon({ name, tone = "" }: { name: string; tone?: string }) {
  const url = name.includes("/") && pluginIcon(name).value;
  // As a mask it takes the text's colour, and nothing in it can run.
  if (url) return <span class={`icon masked ${tone}`} style={{ maskImage: `url("${url}")` }} />;
  const shapes = ICONS.get(name) ?? ICONS.get("extension");
  return (
    <svg
      class={`icon ${tone} ${name === "working" ? "spinning" : ""}`}
      viewBox="0 0 24 24"
      fill="none"
      stroke="currentColor"
      stroke-width="1.9"
      stroke-linecap="round"
      stroke-linejoin="round"
      aria-hidden="true"
    >
      {shapes?.map(([tag, attributes]) => h(tag, attributes))}
    </svg>
  );
}

const pluginIcons = new Map<string, Signal<string | undefined>>();

function pluginIcon(name: string): Signal<string | undefined> {
  const known = pluginIcons.get(name);
  if (known) return known;
  const url = signal<string>();
  pluginIcons.set(name, url);
  const load = async () => {
    const [plugin = "", icon = ""] = name.split("/");
    url.value = URL.createObjectURL(await api().getIcon(plugin, icon));
  };
  load().catch(() => {
    // The stand-in stays.
  });
  return url;
}

interface ButtonProps {
  icon: string;
  label: string;
  class?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, class: extra = "", ...rest }: ButtonProps) {
  return (
    <button
      type="button"
      class={`quiet square ${extra}`}
      title={label}
      aria-label={label}
      {...rest}
    >
      <Icon name={icon} />
    </button>
  );
}
