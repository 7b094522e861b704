import type { ComponentChildren } from "preact";
import { Icon } from "./Icon.tsx";

interface Props {
  icon: string;
  title: string;
  children: ComponentChildren;
}

/** Stands where there is nothing to show, and says what to do. */
export function Empty({ icon, title, children }: Props) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <p class="empty muted" role="status">
      <Icon name="working" />
      <span class="unseen">Loading</span>
    </p>
  );
}
