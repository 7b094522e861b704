import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";

const GAP = 6;

interface Props {
  /** What the button is called. */
  label: string;
  face: ComponentChildren;
  class: string;
  children: (close: () => void) => ComponentChildren;
}

/** A button with a panel that floats beside it. The browser closes it on Escape or a click outside. */
export function Popover({ label, face, children, ...rest }: Props) {
  const id = useId();
  const button = useRef<HTMLButtonElement>(null);
  const panel = useRef<HTMLDivElement>(null);
  const [isOpen, setOpen] = useState(false);

  useLayoutEffect(() => {
    if (!isOpen || !button.current || !panel.current) return;
    place(panel.current, button.current.getBoundingClientRect());
    panel.current.querySelector<HTMLElement>("input, button")?.focus();
  }, [isOpen]);

  return (
    <>
      <button
        type="button"
        ref={button}
        class={rest.class}
        title={label}
        aria-label={label}
        popovertarget={id}
      >
        {face}
      </button>
      <div
        id={id}
        ref={panel}
        popover="auto"
        onToggle={(event) => setOpen(event.newState === "open")}
      >
        {isOpen && children(() => panel.current?.hidePopover())}
      </div>
    </>
  );
}

function place(panel: HTMLElement, anchor: DOMRect): void {
  const isAbove = anchor.top > innerHeight - anchor.bottom;
  const left = Math.min(anchor.left, innerWidth - panel.offsetWidth - 2 * GAP);
  Object.assign(panel.style, {
    left: `${Math.max(GAP, left)}px`,
    top: isAbove ? "auto" : `${anchor.bottom + GAP}px`,
    bottom: isAbove ? `${innerHeight - anchor.top + GAP}px` : "auto",
    maxHeight: `${Math.min(440, (isAbove ? anchor.top : innerHeight - anchor.bottom) - 2 * GAP)}px`,
  });
}
