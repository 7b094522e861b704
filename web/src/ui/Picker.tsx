import { useEffect, useId, useState } from "preact/hooks";
import { Icon } from "./Icon.tsx";
import { Popover } from "./Popover.tsx";

const MAX_SHOWN = 100;

export interface Pick {
  value: string;
  label: string;
  detail?: string;
  tone?: string;
}

interface Props {
  label: string;
  icon?: string | null;
  tone?: string;
  value: string;
  /** What the button says, if not the chosen label. */
  face?: string;
  /** What the empty search field says. */
  hint?: string;
  picks: Pick[];
  /** Whether typed text that is not in the list may be chosen. */
  accepts?: (text: string) => boolean;
  onPick: (value: string) => void;
}

/** A chip that opens a searchable list. */
export function Picker(props: Props) {
  const chosen = props.picks.find((pick) => pick.value === props.value);
  const shown = props.face ?? chosen?.label ?? props.value;
  const tone = chosen?.tone && chosen.tone !== "neutral" ? chosen.tone : props.tone;
  const face = (
    <>
      {props.icon && <Icon name={props.icon} />}
      <span class="clipped">{shown}</span>
      <Icon name="down" />
    </>
  );
  return (
    <Popover label={`${props.label}: ${shown}`} class={`chip ${tone ?? ""}`} face={face}>
      {(close) => (
        <List
          {...props}
          onPick={(value) => {
            close();
            props.onPick(value);
          }}
        />
      )}
    </Popover>
  );
}

function List({ label, hint, value, picks, accepts, onPick }: Props) {
  const id = useId();
  const [query, setQuery] = useState("");
  const typed = query.trim();
  const matches = (pick: Pick) =>
    `${pick.value} ${pick.label} ${pick.detail ?? ""}`.toLowerCase().includes(typed.toLowerCase());
  const shown = picks.filter(matches).slice(0, MAX_SHOWN);
  if (typed && accepts?.(typed) && !picks.some((pick) => pick.value === typed)) {
    shown.push({ value: typed, label: `Use “${typed}”` });
  }
  const [active, setActive] = useState(shown.findIndex((pick) => pick.value === value));
  useEffect(() => {
    document.getElementById(`${id}-${active}`)?.scrollIntoView({ block: "nearest" });
  }, [active]);

  const onKeyDown = (event: KeyboardEvent) => {
    const pick = shown[active];
    if (event.key === "ArrowDown") setActive(Math.min(active + 1, shown.length - 1));
    else if (event.key === "ArrowUp") setActive(Math.max(active - 1, 0));
    else if (event.key !== "Enter") return;
    else if (pick) onPick(pick.value);
    event.preventDefault();
  };

  return (
    <div class="picker">
      <input
        role="combobox"
        aria-label={label}
        aria-expanded="true"
        aria-controls={id}
        aria-activedescendant={shown[active] && `${id}-${active}`}
        placeholder={hint ?? (accepts ? `${label}: search, or type your own` : label)}
        spellcheck={false}
        value={query}
        onInput={(event) => {
          setQuery(event.currentTarget.value);
          setActive(0);
        }}
        onKeyDown={onKeyDown}
      />
      <div id={id} role="listbox" aria-label={label}>
        {shown.map((pick, index) => (
          <button
            key={pick.value}
            type="button"
            id={`${id}-${index}`}
            role="option"
            tabIndex={-1}
            aria-selected={index === active}
            onClick={() => onPick(pick.value)}
            onPointerMove={() => setActive(index)}
          >
            <span class={pick.tone}>{pick.label}</span>
            {pick.value === value && <Icon name="check" />}
            {pick.detail && <small>{pick.detail}</small>}
          </button>
        ))}
      </div>
      {shown.length === 0 && <p class="muted">Nothing matches.</p>}
    </div>
  );
}
