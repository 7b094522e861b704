import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { Icon } from "../ui/Icon.tsx";
import { usePlace } from "./context.ts";

interface Props {
  /** What its fold is remembered by. */
  id: string;
  head: ComponentChildren;
  /** Whether it is open until the user says otherwise. */
  opens?: boolean;
  /** Without this there is nothing to open. */
  body?: (() => ComponentChildren) | false;
}

/** One line of an agent's work, which unfolds. */
export function Step({ id, head, opens = false, body }: Props) {
  const { history, hold } = usePlace();
  const [chosen, setChosen] = useState(history.folds.get(id));
  const isOpen = chosen ?? opens;
  const toggle = () => {
    hold();
    history.folds.set(id, !isOpen);
    setChosen(!isOpen);
  };
  return (
    <div class="step">
      {body ? (
        <button type="button" class="head" aria-expanded={isOpen} onClick={toggle}>
          {head}
          <Icon name="right" tone="fold" />
        </button>
      ) : (
        <div class="head">{head}</div>
      )}
      {body && isOpen && <div class="body stack">{body()}</div>}
    </div>
  );
}
