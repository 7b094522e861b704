/** The part of JSON Schema that forms are drawn from. */
interface Schema {
  type?: string | string[];
  title?: string;
  description?: string;
  default?: unknown;
  const?: unknown;
  enum?: unknown[];
  enumNames?: string[];
  oneOf?: Schema[];
  anyOf?: Schema[];
  items?: Schema;
  format?: string;
  minimum?: number;
  maximum?: number;
  minLength?: number;
  maxLength?: number;
  properties?: Record<string, Schema>;
  required?: string[];
}

export interface Field {
  key: string;
  label: string;
  description: string;
  isRequired: boolean;
  /** `json` is for whatever has no control of its own. */
  control: "text" | "number" | "integer" | "boolean" | "one" | "many" | "json";
  choices: { value: unknown; label: string }[];
  schema: Schema;
}

const list = <T>(value: T[] | undefined): T[] => (Array.isArray(value) ? value : []);
const text = (value: unknown): string => (typeof value === "string" ? value : "");

/** The schema is an agent's, so any part of it may have the wrong shape. */
export function fieldsOf(root: unknown): Field[] {
  const { properties, required } = (root ?? {}) as Schema;
  return Object.entries(properties ?? {}).map(([key, given]) => {
    const schema = given ?? {};
    const type = [schema.type].flat().find((name) => name !== "null");
    const choices = choicesOf(type === "array" ? (schema.items ?? {}) : schema);
    return {
      key,
      label: text(schema.title) || key,
      description: text(schema.description),
      isRequired: list(required).includes(key),
      control: controlOf(type, choices.length > 0),
      choices,
      schema,
    };
  });
}

function choicesOf(schema: Schema): Field["choices"] {
  const named = list(schema.oneOf ?? schema.anyOf).filter((it) => it?.const !== undefined);
  const choice = (value: unknown, title: unknown) => ({ value, label: text(title) || `${value}` });
  return [
    ...list(schema.enum).map((value, index) => choice(value, list(schema.enumNames)[index])),
    ...named.map((it) => choice(it.const, it.title)),
  ];
}

function controlOf(type: string | undefined, hasChoices: boolean): Field["control"] {
  if (hasChoices) return type === "array" ? "many" : "one";
  if (type === "number" || type === "integer" || type === "boolean") return type;
  return type === "string" ? "text" : "json";
}

/** What was entered, typed as the schema asks. An optional field that is empty is left out. */
export function readValues(fields: Field[], form: FormData): Record<string, unknown> {
  const entries = fields.map((field, index) => {
    const given = form.getAll(`field-${index}`).map(String).filter(Boolean);
    return [field.key, read(field, given)];
  });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function read(field: Field, given: string[]): unknown {
  const [first] = given;
  const chosen = given.map((index) => field.choices[Number(index)]?.value);
  if (field.control === "boolean") return first !== undefined;
  if (field.control === "many" && (first || field.isRequired)) return chosen;
  if (first === undefined) return undefined;
  if (field.control === "one") return chosen[0];
  if (field.control === "number" || field.control === "integer") return Number(first);
  if (field.control === "text") {
    return field.schema.format === "date-time" ? new Date(first).toISOString() : first;
  }
  try {
    return JSON.parse(first);
  } catch {
    throw new Error(`${field.label} must be JSON.`);
  }
}
