import { Icon } from "./Icon.tsx";
import { Popover } from "./Popover.tsx";

export interface MenuEntry {
  label: string;
  icon: string;
  isDangerous?: boolean;
  run: () => void;
}

export function Menu({ label, entries }: { label: string; entries: (MenuEntry | false)[] }) {
  const offered = entries.filter((entry) => entry !== false);
  if (offered.length === 0) return null;
  return (
    <Popover label={label} class="quiet square" face={<Icon name="more" />}>
      {(close) => (
        <div class="menu" role="menu" aria-label={label} onKeyDown={moveFocus}>
          {offered.map((entry) => (
            <button
              key={entry.label}
              type="button"
              role="menuitem"
              class={entry.isDangerous ? "quiet bad" : "quiet"}
              onClick={() => {
                close();
                entry.run();
              }}
            >
              <Icon name={entry.icon} />
              {entry.label}
            </button>
          ))}
        </div>
      )}
    </Popover>
  );
}

function moveFocus(event: KeyboardEvent): void {
  if (event.key !== "ArrowDown" && event.key !== "ArrowUp") return;
  event.preventDefault();
  const buttons = [...(event.currentTarget as HTMLElement).querySelectorAll("button")];
  const at = buttons.indexOf(event.target as HTMLButtonElement);
  buttons.at((at + (event.key === "ArrowDown" ? 1 : -1)) % buttons.length)?.focus();
}
