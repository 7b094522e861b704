import type { LimitWindow, ProviderLimits } from "hostler";
import { now } from "../state/clock.ts";
import { duration, moment } from "../ui/format.ts";
import { Sentence } from "../ui/Problem.tsx";

export function Gauges({ limits }: { limits: ProviderLimits }) {
  if (limits.status === "known") {
    return (
      <div class="gauges">
        {limits.windows?.map((window) => (
          <Gauge key={window.id} window={window} />
        ))}
      </div>
    );
  }
  return (
    <p class="muted">
      <Sentence text={`Quota unknown${limits.reason ? `: ${limits.reason}` : ""}`} />
    </p>
  );
}

function Gauge({ window: { label, used_percent, resets_at } }: { window: LimitWindow }) {
  const used = used_percent ?? undefined;
  const left = resets_at ? Date.parse(resets_at) - now.value : undefined;
  return (
    <div class="gauge">
      <span>{label}</span>
      <span>{used === undefined ? "Unknown" : `${Math.round(used)}% used`}</span>
      {used !== undefined && (
        <div class={`track ${used >= 95 ? "bad" : used >= 75 ? "warning" : "accent"}`}>
          <div style={{ width: `${used}%` }} />
        </div>
      )}
      {resets_at && left !== undefined && (
        <small>
          {left < 60_000 ? "Resets about now" : `Resets in ${duration(left).replace(/ \d+s$/, "")}`}
          {` · ${moment(resets_at)}`}
        </small>
      )}
    </div>
  );
}
