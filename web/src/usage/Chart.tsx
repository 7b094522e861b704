import type { Usage, UsageTotal } from "hostler";
import { labelOf } from "../state/catalog.ts";

const COLOURS = 6;
const STEPS = 4;

export interface Measure {
  name: string;
  of: (usage: Usage) => number;
  isEstimate: (usage: Usage) => boolean;
  format: (figure: number) => string;
}

interface Props {
  days: Date[];
  /** By day, each split by provider. */
  totals: UsageTotal[];
  /** The providers, in the order of their colours. */
  series: string[];
  measure: Measure;
}

export function seriesClass(series: string[], key: string | null | undefined): string {
  return `series-${Math.min(series.indexOf(key ?? ""), COLOURS - 1)}`;
}

/** The smallest round step of which `STEPS` reach `most`. */
function stepFor(most: number): number {
  const least = (most || STEPS) / STEPS;
  const unit = 10 ** Math.floor(Math.log10(least));
  return unit * ([1, 2, 5].find((factor) => factor * unit >= least) ?? 10);
}

function keyOf(day: Date): string {
  const two = (figure: number) => String(figure).padStart(2, "0");
  return `${day.getFullYear()}-${two(day.getMonth() + 1)}-${two(day.getDate())}`;
}

const dateOf = (day: Date) => day.toLocaleDateString([], { month: "short", day: "numeric" });

export function Chart({ days, totals, series, measure }: Props) {
  const columns = days.map((day) => {
    const parts = (totals.find((total) => total.key === keyOf(day))?.parts ?? [])
      .map(({ key, usage }) => ({
        key,
        figure: measure.of(usage),
        isEstimate: measure.isEstimate(usage),
      }))
      .filter((part) => part.figure > 0)
      .sort((a, b) => series.indexOf(a.key ?? "") - series.indexOf(b.key ?? ""));
    const lines = parts.map(
      (it) => `${labelOf(it.key)} ${it.isEstimate ? "~" : ""}${measure.format(it.figure)}`,
    );
    const sum = parts.reduce((all, part) => all + part.figure, 0);
    return { day, parts, sum, told: [dateOf(day), ...lines].join("\n") };
  });
  const step = stepFor(Math.max(...columns.map((column) => column.sum)));
  const used = columns.filter((column) => column.sum > 0);
  const label = `${measure.name} by day. ${used.map((column) => column.told).join(". ")}`;
  const marks =
    days.length <= 7 ? days : [0, days.length >> 1, -1].flatMap((at) => days.at(at) ?? []);

  return (
    <>
      <div class="chart" role="img" aria-label={label}>
        <div class="scale">
          {Array.from({ length: STEPS + 1 }, (_, index) => (
            <span key={index}>{measure.format(step * (STEPS - index))}</span>
          ))}
        </div>
        <div class="plot">
          {columns.map(({ day, parts, told }) => (
            <div key={keyOf(day)} class="day" title={told}>
              {parts.map(({ key, figure, isEstimate }) => (
                <div
                  key={key}
                  class={`part ${seriesClass(series, key)} ${isEstimate ? "estimated" : ""}`}
                  style={{ height: `${(100 * figure) / (step * STEPS)}%` }}
                />
              ))}
            </div>
          ))}
        </div>
        <div class={marks === days ? "dates each" : "dates"}>
          {marks.map((day) => (
            <span key={keyOf(day)}>
              {marks === days ? day.toLocaleDateString([], { weekday: "short" }) : dateOf(day)}
            </span>
          ))}
        </div>
      </div>
      <ul class="legend cluster">
        {series.map((key) => (
          <li key={key}>
            <span class={`swatch ${seriesClass(series, key)}`} />
            {labelOf(key)}
          </li>
        ))}
        {used.some((column) => column.parts.some((part) => part.isEstimate)) && (
          <li class="last">
            <span class="swatch estimated" />
            Estimated
          </li>
        )}
      </ul>
    </>
  );
}
