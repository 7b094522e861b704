import type { PluginInfo } from "hostler";
import { api } from "../state/session.ts";
import { FactList } from "../ui/FactList.tsx";
import { joined } from "../ui/format.ts";
import { useLoad } from "../ui/hooks.ts";
import { Problem } from "../ui/Problem.tsx";

/** Installing asks for consent, which only the command line can give. */
export function Plugins({ round }: { round: number }) {
  const { value, error, reload } = useLoad(() => api().listPlugins(), [round]);
  return (
    <section class="stack">
      <h2>Plugins</h2>
      <Problem error={error} onRetry={reload} />
      {value && value.data.length > 0 && (
        <ul class="sheet">
          {value.data.map((plugin) => (
            <Plugin key={plugin.id} plugin={plugin} />
          ))}
        </ul>
      )}
      <p class="muted">
        {value?.data.length === 0 && "None is installed. "}
        Add one with <code>hostler plugin add FOLDER</code>, or a git URL.
      </p>
    </section>
  );
}

function Plugin({ plugin }: { plugin: PluginInfo }) {
  const settings = plugin.settings.map(({ label, type, value, is_set }) => {
    return `${label}: ${type === "secret" ? (is_set ? "set" : "not set") : (value ?? "not set")}`;
  });
  const facts = Object.entries({
    Source: plugin.source,
    Providers: plugin.providers.map((it) => it.name).join(", "),
    Runs: plugin.programs.map((it) => it.path).join(", "),
    Settings: joined(...settings),
  });
  return (
    <li class="entry stack" aria-label={`Plugin ${plugin.id}`}>
      <header>
        <div class="cluster">
          <h3>{plugin.id}</h3>
          <small>{plugin.version}</small>
          {!plugin.enabled && <span class="tag">Off</span>}
        </div>
      </header>
      {plugin.description && <p class="muted">{plugin.description}</p>}
      <FactList facts={facts} />
      {plugin.problems.map(({ entry, reason }) => (
        <Problem key={entry} error={{ message: `${entry}: ${reason}` }} isPast />
      ))}
    </li>
  );
}
