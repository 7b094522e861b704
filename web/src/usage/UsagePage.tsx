import type { UsageTotal } from "hostler";
import { useState } from "preact/hooks";
import { labelOf } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { Empty, Loading } from "../ui/Empty.tsx";
import { cost, dollars, short, tokensOf } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Bar, Page } from "../ui/Page.tsx";
import { Problem } from "../ui/Problem.tsx";
import { Chart, type Measure, seriesClass } from "./Chart.tsx";

const COST: Measure = {
  name: "Cost",
  of: (usage) => usage.cost?.usd ?? 0,
  isEstimate: (usage) => usage.cost?.source !== "reported",
  format: dollars,
};
const TOKENS: Measure = { name: "Tokens", of: tokensOf, isEstimate: () => false, format: short };

/** Local midnight of each of the last days, today included. */
function lastDays(length: number): Date[] {
  const today = new Date();
  return Array.from(
    { length },
    (_, index) =>
      new Date(today.getFullYear(), today.getMonth(), today.getDate() - length + 1 + index),
  );
}

export function UsagePage() {
  const [length, setLength] = useState(7);
  const [chosen, setMeasure] = useState<Measure>();
  const days = lastDays(length);
  const since = days[0]?.toISOString();
  const { value, error, reload } = useLoad(async () => {
    const [byDay, byProvider, byModel] = await Promise.all([
      api().getUsage({ by: "day", split: "provider", since }),
      api().getUsage({ by: "provider", since }),
      api().getUsage({ by: "model", since }),
    ]);
    return { byDay: byDay.data, byProvider: byProvider.data, byModel: byModel.data };
  }, [since]);
  const totals = value?.byProvider ?? [];
  const measure = chosen ?? (totals.some((it) => it.usage.cost) ? COST : TOKENS);
  const series = totals.map((total) => total.key ?? "");

  return (
    <>
      <Bar title="Usage">
        <Segments
          label="Period"
          choices={[7, 30, 90]}
          chosen={length}
          name={(days) => `${days} days`}
          onChoose={setLength}
        />
      </Bar>
      <Page>
        <Problem error={error} onRetry={reload} />
        {!value && !error && <Loading />}
        {value && totals.length === 0 && (
          <Empty icon="usage" title={`Nothing was used in the last ${length} days`}>
            <p class="muted">Cost and tokens are added up here as turns end.</p>
          </Empty>
        )}
        {value && totals.length > 0 && (
          <div class="stack">
            <Figures totals={totals} />
            <section class="stack">
              <div class="cluster">
                <h2>By day</h2>
                <span class="last" />
                <Segments
                  label="Measure"
                  choices={[COST, TOKENS]}
                  chosen={measure}
                  name={(it) => it.name}
                  onChoose={setMeasure}
                />
              </div>
              <Chart days={days} totals={value.byDay} series={series} measure={measure} />
            </section>
            <Totals subject="Provider" totals={totals} series={series} />
            <Totals subject="Model" totals={value.byModel} />
            <small>
              ~ marks an estimate from list prices, and + a sum that leaves out tokens with no known
              price.
            </small>
          </div>
        )}
      </Page>
    </>
  );
}

interface SegmentsProps<T> {
  label: string;
  choices: T[];
  chosen: T;
  name: (choice: T) => string;
  onChoose: (choice: T) => void;
}

function Segments<T>({ label, choices, chosen, name, onChoose }: SegmentsProps<T>) {
  return (
    <fieldset class="segments" aria-label={label}>
      {choices.map((choice) => (
        <button
          key={name(choice)}
          type="button"
          aria-pressed={choice === chosen}
          onClick={() => onChoose(choice)}
        >
          {name(choice)}
        </button>
      ))}
    </fieldset>
  );
}

function Figures({ totals }: { totals: UsageTotal[] }) {
  const sum = (figure: (total: UsageTotal) => number | null | undefined) =>
    totals.reduce((all, total) => all + (figure(total) ?? 0), 0);
  const costs = totals.flatMap((total) => total.usage.cost ?? []);
  const all = {
    usd: sum((it) => it.usage.cost?.usd),
    source: costs.every((it) => it.source === "reported") ? "reported" : "estimated",
    partial: totals.some(
      ({ usage }) => usage.cost?.partial ?? (!usage.cost && tokensOf(usage) > 0),
    ),
  };
  const covered = sum((it) => it.usage.cost?.subscription_usd);
  const figures = [
    ["Cost", costs.length > 0 ? cost(all) : "Unknown"],
    ...(covered > 0
      ? [["Covered by subscriptions", cost({ ...all, usd: covered, partial: false })]]
      : []),
    ["Input tokens", short(sum((it) => it.usage.input_tokens))],
    ["Output tokens", short(sum((it) => it.usage.output_tokens))],
    ["Turns", sum((it) => it.turns).toLocaleString("en")],
  ];
  return (
    <dl class="figures">
      {figures.map(([name, figure]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{figure}</dd>
        </div>
      ))}
    </dl>
  );
}

function Totals({
  subject,
  totals,
  series,
}: {
  subject: string;
  totals: UsageTotal[];
  series?: string[];
}) {
  const figure = (value: number | null | undefined) =>
    typeof value === "number" ? short(value) : "–";
  return (
    <div class="scrolls" tabIndex={0}>
      <table class="totals">
        <thead>
          <tr>
            {[subject, "Turns", "Input", "Output", "Cost"].map((name) => (
              <th key={name} scope="col">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {totals.map(({ key, turns, usage }) => (
            <tr key={key}>
              <th scope="row">
                {series && <span class={`swatch ${seriesClass(series, key)}`} />}
                {series ? labelOf(key) : (key ?? "Not named")}
              </th>
              <td>{turns}</td>
              <td>{figure(usage.input_tokens)}</td>
              <td>{figure(usage.output_tokens)}</td>
              <td>{cost(usage.cost) || "–"}</td>
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
