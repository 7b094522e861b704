import type { Field } from "./schema.ts";

const INPUT_TYPES = new Map([
  ["email", "email"],
  ["uri", "url"],
  ["date", "date"],
  ["date-time", "datetime-local"],
  ["password", "password"],
]);

/** The controls of a form that a JSON Schema describes. `readValues` reads them back. */
export function Fields({ fields }: { fields: Field[] }) {
  return (
    <div class="fields">
      {fields.map((field, index) => (
        <Labelled key={field.key} field={field} name={`field-${index}`} />
      ))}
    </div>
  );
}

function Labelled({ field, name }: { field: Field; name: string }) {
  const help = field.description && <small>{field.description}</small>;
  const preset = field.schema.default;
  if (field.control === "boolean") {
    return (
      <label class="option">
        <input type="checkbox" name={name} defaultChecked={preset === true} />
        <span>{field.label}</span>
        {help}
      </label>
    );
  }
  if (field.control === "many") {
    return (
      <fieldset class="question">
        <legend>{field.label}</legend>
        {field.choices.map(({ value, label }, index) => (
          <label key={label} class="option">
            <input
              type="checkbox"
              name={name}
              value={index}
              defaultChecked={Array.isArray(preset) && preset.includes(value)}
            />
            <span>{label}</span>
          </label>
        ))}
        {help}
      </fieldset>
    );
  }
  return (
    // biome-ignore lint/a11y/noLabelWithoutControl: `control` makes it
    <label class="field">
      <span>
        {field.label} {!field.isRequired && <span class="muted">(optional)</span>}
      </span>
      {control(field, name)}
      {help}
    </label>
  );
}

function control({ control, choices, schema, isRequired }: Field, name: string) {
  const common = { name, required: isRequired };
  if (control === "one") {
    return (
      <select {...common}>
        <option value="">Choose…</option>
        {choices.map(({ value, label }, index) => (
          <option key={label} value={index} selected={value === schema.default}>
            {label}
          </option>
        ))}
      </select>
    );
  }
  if (control === "json") {
    const preset = JSON.stringify(schema.default) ?? "";
    return <textarea {...common} class="mono" rows={2} placeholder="JSON" defaultValue={preset} />;
  }
  const isText = control === "text";
  return (
    <input
      {...common}
      type={(isText ? (INPUT_TYPES.get(schema.format ?? "") ?? "text") : "number") as "text"}
      step={control === "number" ? "any" : undefined}
      min={schema.minimum}
      max={schema.maximum}
      minLength={schema.minLength}
      maxLength={schema.maxLength}
      autocomplete="off"
      defaultValue={String(schema.default ?? "")}
    />
  );
}
