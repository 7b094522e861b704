import { useState } from "preact/hooks";
import { can, catalogFailure, isUsable, loadCatalog, providers } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { Loading } from "../ui/Empty.tsx";
import { useLoad } from "../ui/hooks.ts";
import { Icon, IconButton } from "../ui/Icon.tsx";
import { Bar, Page } from "../ui/Page.tsx";
import { Problem } from "../ui/Problem.tsx";
import { AddEndpoint } from "./AddEndpoint.tsx";
import { Plugins } from "./Plugins.tsx";
import { ProviderEntry } from "./ProviderEntry.tsx";

export function ProvidersPage() {
  const [round, setRound] = useState(0);
  const [isAdding, setAdding] = useState(false);
  const refresh = round > 0;
  const probe = useLoad(() => loadCatalog({ probe: true, refresh }), [round]);
  const limits = useLoad(() => api().listLimits({ refresh }), []);
  const isChecking = probe.isLoading || limits.isLoading;
  const check = () => {
    setRound(round + 1);
    limits.reload();
  };
  // One that has just been switched off stays under the pointer until the next check.
  const [inUse] = useState(() => new Set<string>());
  const all = providers.value ?? [];
  for (const provider of all) {
    // A local server that was not found may be tried, but comes with a hint.
    if (provider.status === "ready" || (isUsable(provider) && !provider.hint))
      inUse.add(provider.name);
  }
  const groups = Object.entries({
    Available: all.filter((it) => inUse.has(it.name)),
    "Not set up": all.filter((it) => !inUse.has(it.name)),
  });

  return (
    <>
      <Bar title="Providers">
        <IconButton
          icon={isChecking ? "working" : "refresh"}
          label="Check health and quotas again"
          onClick={() => {
            inUse.clear();
            check();
          }}
        />
        <button type="button" onClick={() => setAdding(true)}>
          <Icon name="plus" />
          Add endpoint
        </button>
      </Bar>
      <Page>
        <div class="stack">
          <Problem error={catalogFailure.value ?? limits.error} onRetry={check} />
          {!providers.value && !catalogFailure.value && <Loading />}
          {groups
            .filter(([, members]) => members.length > 0)
            .map(([name, members]) => (
              <section key={name} class="stack">
                <h2>{name}</h2>
                <ul class="sheet">
                  {members.map((provider) => (
                    <ProviderEntry
                      key={provider.name}
                      provider={provider}
                      limits={limits.value?.data.find(
                        (it) => it.provider === provider.name && can(provider, "limits"),
                      )}
                    />
                  ))}
                </ul>
              </section>
            ))}
          <Plugins round={round} />
        </div>
      </Page>
      {isAdding && <AddEndpoint onClose={() => setAdding(false)} />}
    </>
  );
}
