import type { Thread } from "hostler";
import { words } from "../ui/format.ts";
import { Icon } from "../ui/Icon.tsx";

interface Look {
  label: string;
  icon: string;
  tone: string;
}

const LOOKS = new Map<string, Look>([
  ["running", { label: "Working", icon: "working", tone: "accent" }],
  ["queued", { label: "Queued", icon: "clock", tone: "muted" }],
  ["needs_input", { label: "Needs you", icon: "dot", tone: "warning" }],
  ["waiting_for_quota", { label: "Waiting for quota", icon: "clock", tone: "warning" }],
  ["idle", { label: "New", icon: "circle", tone: "muted" }],
  ["completed", { label: "Done", icon: "check", tone: "muted" }],
  ["cancelled", { label: "Stopped", icon: "stopped", tone: "muted" }],
  ["failed", { label: "Failed", icon: "alert", tone: "bad" }],
  ["interrupted", { label: "Interrupted", icon: "alert", tone: "warning" }],
]);

/** An idle thread is known by how its last turn ended. `doing` is for the line under an open turn. */
export function statusOf({ status, last_outcome }: Thread): Look & { doing: string } {
  const name = status === "idle" ? (last_outcome ?? status) : status;
  const look = LOOKS.get(name) ?? { label: words(name), icon: "circle", tone: "muted" };
  return { ...look, doing: status === "idle" ? "Working" : look.label };
}

export function Status({ thread }: { thread: Thread }) {
  const { label, icon, tone } = statusOf(thread);
  return (
    <span class={`status ${tone}`} role="status">
      <Icon name={icon} />
      <span>{label}</span>
    </span>
  );
}
