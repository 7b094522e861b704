import { loadCatalog } from "../state/catalog.ts";
import { api } from "../state/session.ts";
import { FormDialog } from "../ui/FormDialog.tsx";

const APIS = [
  ["openai-chat", "OpenAI Chat Completions"],
  ["openai-responses", "OpenAI Responses"],
  ["anthropic", "Anthropic Messages"],
];

export function AddEndpoint({ onClose }: { onClose: () => void }) {
  const add = async (form: FormData) => {
    const text = (name: string) => String(form.get(name)).trim();
    await api().addProvider({
      name: text("name"),
      kind: text("kind"),
      base_url: text("base_url"),
      model: text("model") || undefined,
      key: text("key") || undefined,
    });
    await loadCatalog();
  };
  return (
    <FormDialog title="Add an endpoint" verb="Add" onSubmit={add} onClose={onClose}>
      <label class="field">
        <span>Name</span>
        <input
          name="name"
          required
          autocomplete="off"
          spellcheck={false}
          placeholder="my-gateway"
        />
      </label>
      <label class="field">
        <span>API</span>
        <select name="kind">
          {APIS.map(([kind, label]) => (
            <option key={kind} value={kind}>
              {label}
            </option>
          ))}
        </select>
      </label>
      <label class="field">
        <span>Base URL</span>
        <input name="base_url" type="url" required placeholder="http://localhost:8000/v1" />
      </label>
      <label class="field">
        <span>
          Model <span class="muted">(optional)</span>
        </span>
        <input name="model" autocomplete="off" spellcheck={false} />
      </label>
      <label class="field">
        <span>
          Key <span class="muted">(optional)</span>
        </span>
        <input name="key" type="password" autocomplete="new-password" />
        <small>It is stored as a secret on the server, and is never shown again.</small>
      </label>
    </FormDialog>
  );
}
