import type { ProviderAction, ProviderInfo, ProviderLimits } from "hostler";
import { useState } from "preact/hooks";
import { isUsable, labelOf, loadCatalog } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { FactList } from "../ui/FactList.tsx";
import { capitalised, joined, words } from "../ui/format.ts";
import { useTask } from "../ui/hooks.ts";
import { Icon } from "../ui/Icon.tsx";
import { Problem, Sentence } from "../ui/Problem.tsx";
import { ActionDialog } from "./ActionDialog.tsx";
import { Gauges } from "./Gauges.tsx";

const TONES = new Map([
  ["ready", "good"],
  ["signed_out", "warning"],
  ["expired", "warning"],
  ["too_old", "warning"],
]);

interface Props {
  provider: ProviderInfo;
  limits: ProviderLimits | undefined;
}

export function ProviderEntry({ provider, limits }: Props) {
  const { name, status, enabled, reason, hint, actions = [] } = provider;
  const unverified = provider.capabilities.unverified ?? [];
  const [isOpen, setOpen] = useState(false);
  const [action, setAction] = useState<ProviderAction>();
  const switching = useTask();
  const flip = () =>
    switching.run(async () => {
      await api().updateProvider(name, { enabled: !enabled });
      await loadCatalog();
    });

  return (
    <li class="entry stack" aria-label={name}>
      <header>
        <div class="cluster">
          {provider.icon && <Icon name={provider.icon} />}
          <h3>{labelOf(name)}</h3>
          <span class={`tag ${TONES.get(status) ?? ""}`}>{enabled ? words(status) : "Off"}</span>
          {provider.default && <span class="tag">Default</span>}
          {unverified.length > 0 && (
            <span class="tag muted" title={`Never run: ${unverified.join(", ")}`}>
              {unverified.length} unverified
            </span>
          )}
        </div>
        <button type="button" class="chip" aria-expanded={isOpen} onClick={() => setOpen(!isOpen)}>
          Details
          <Icon name="down" />
        </button>
        <input
          type="checkbox"
          class="switch"
          aria-label={`Use ${name}`}
          checked={enabled !== switching.isBusy}
          onChange={flip}
        />
      </header>
      {enabled && (reason || hint) && (
        <p>
          {reason && (
            <span class="muted">
              <Sentence text={`${capitalised(reason).replace(/\.$/, "")}. `} />
            </span>
          )}
          {hint && <Sentence text={capitalised(hint)} />}
        </p>
      )}
      <Problem error={switching.error} />
      {limits && isUsable(provider) && <Gauges limits={limits} />}
      {enabled && actions.length > 0 && (
        <div class="cluster">
          {actions.map((action) => (
            <button key={action.id} type="button" onClick={() => setAction(action)}>
              <Icon name={action.icon ?? "run"} />
              {action.label}
            </button>
          ))}
        </div>
      )}
      {isOpen && <Facts provider={provider} />}
      {action && (
        <ActionDialog provider={name} action={action} onClose={() => setAction(undefined)} />
      )}
    </li>
  );
}

function Facts({ provider }: { provider: ProviderInfo }) {
  const {
    modes = [],
    gates = [],
    controls = {},
    unverified = [],
    lacks = [],
  } = provider.capabilities;
  const abilities = Object.entries(controls).map(([control, support]) => {
    const note = provider.needs_update?.includes(control)
      ? " (needs an update)"
      : support === "emulated" && " (by hostler)";
    return `${words(control).replace("Mcp", "MCP")}${note || ""}`;
  });
  const tags = (names: string[]) =>
    names.length > 0 && (
      <span class="cluster">
        {names.map((name) => (
          <span key={name} class="tag">
            {name}
          </span>
        ))}
      </span>
    );
  const facts = Object.entries({
    Name: joined(provider.name, `of kind ${provider.kind}`),
    Program: joined(provider.program, provider.version),
    Endpoint: joined(provider.base_url, ...(provider.hosts ?? [])),
    Model: provider.model,
    Modes: tags(modes.map(words)),
    "Asks about": tags(gates.map(words)),
    Can: tags(abilities),
    Lacks: tags(lacks.map(words)),
    Unverified:
      unverified.length > 0 && `Built from documents, and never run: ${unverified.join(", ")}`,
  });
  return <FactList facts={facts} />;
}
