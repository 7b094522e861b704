import type { ActionResult, ProviderAction } from "hostler";
import { useMemo, useState } from "preact/hooks";
import { Fields } from "../requests/Fields.tsx";
import { fieldsOf, readValues } from "../requests/schema.ts";
import { loadCatalog } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { link } from "../text/Markdown.tsx";
import { Dialog } from "../ui/Dialog.tsx";
import { FormDialog } from "../ui/FormDialog.tsx";

interface Props {
  provider: string;
  action: ProviderAction;
  onClose: () => void;
}

/** Asks for the values of one of a provider's own actions, runs it, and shows what came of it. */
export function ActionDialog({ provider, action, onClose }: Props) {
  const fields = useMemo(() => fieldsOf(action.schema), [action]);
  const [result, setResult] = useState<ActionResult>();
  if (result) {
    return (
      <Dialog title={action.label} onClose={onClose}>
        <div class="stack">
          <p class="plain">{result.message}</p>
          {result.url && <p>{link(result.url, result.url)}</p>}
        </div>
      </Dialog>
    );
  }
  const run = async (form: FormData) => {
    setResult(await api().runAction(provider, action.id, { values: readValues(fields, form) }));
    // It may have signed the provider in.
    loadCatalog({ probe: true, refresh: true });
  };
  return (
    <FormDialog title={action.label} verb="Run" staysOpen onSubmit={run} onClose={onClose}>
      {action.description && <p class="muted">{action.description}</p>}
      {fields.length > 0 && <Fields fields={fields} />}
    </FormDialog>
  );
}
