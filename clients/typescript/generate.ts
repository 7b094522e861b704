// Writes src/types.ts and src/operations.ts from openapi.json. With --check, fails if they are stale.
//
// General generators turn an open enum into `string`, and an open union into one that cannot be
// narrowed by its `type`. Those two are most of this API.
import { readFileSync, writeFileSync } from "node:fs";

interface Schema {
  $ref?: string;
  type?: string | string[];
  description?: string;
  const?: unknown;
  enum?: unknown[];
  anyOf?: Schema[];
  oneOf?: Schema[];
  allOf?: Schema[];
  items?: Schema | boolean;
  properties?: Record<string, Schema | boolean>;
  additionalProperties?: Schema | boolean;
  required?: string[];
}

type Content = Record<string, { schema?: Schema }>;

interface Operation {
  operationId: string;
  summary?: string;
  description?: string;
  parameters?: {
    name: string;
    in: string;
    required?: boolean;
    description?: string;
    schema: Schema;
  }[];
  requestBody?: { required?: boolean; content: Content };
  responses: Record<string, { content?: Content }>;
}

interface Spec {
  paths: Record<string, Record<string, Operation>>;
  components: { schemas: Record<string, Schema> };
}

const HEADER = "// Made from openapi.json by generate.ts. Do not edit.\n\n";
const JSON_TYPE = "application/json";

const indent = (text: string) => text.replace(/^(?=.)/gm, "  ");

function comment(...parts: (string | undefined)[]): string {
  const text = parts.filter(Boolean).join(" ").replace(/\s+/g, " ").replaceAll("*/", "*\\/");
  return text && `/** ${text} */\n`;
}

/** `scope` goes before the name of each schema that is referred to. */
function typeOf(schema: Schema | boolean | undefined, scope = ""): string {
  if (typeof schema !== "object") return schema === false ? "never" : "unknown";
  const variants = schema.anyOf ?? schema.oneOf;
  const parts = [
    ownType(schema, scope),
    schema.$ref && scope + schema.$ref.replace(/.*\//, ""),
    variants && union(variants, scope),
    ...(schema.allOf ?? []).map((part) => typeOf(part, scope)),
  ].filter((part): part is string => Boolean(part));
  if (parts.length < 2) return parts[0] ?? "unknown";
  return parts
    .map((part) => (/^(\w|\{[^|]*\}$)[^|]*$/.test(part) ? part : `(${part})`))
    .join(" & ");
}

function union(variants: Schema[], scope: string): string {
  const isOpenEnum = variants.some((variant) => variant.enum);
  const isTagged = variants.some((variant) => variant.properties);
  // The variant for unknown tags would make every field of the known ones `unknown`.
  const known = variants.filter(
    (it) => !(isTagged && it.additionalProperties === true && !it.properties),
  );
  const types = known.map((variant) => typeOf(variant, scope));
  return types
    .map((type) => (isOpenEnum && type === "string" ? "(string & {})" : type))
    .join(" | ");
}

function ownType(schema: Schema, scope: string): string {
  const values = "const" in schema ? [schema.const] : schema.enum;
  if (values) return values.map((value) => JSON.stringify(value)).join(" | ");
  const types = [schema.type ?? (schema.properties ? "object" : [])].flat().map((type) => {
    if (type === "integer") return "number";
    if (type === "array") return `Array<${typeOf(schema.items, scope)}>`;
    return type === "object" ? objectType(schema, scope) : type;
  });
  return types.join(" | ");
}

function objectType(schema: Schema, scope: string): string {
  const fields = Object.entries(schema.properties ?? {}).map(([name, field]) => {
    const key = /^\w+$/.test(name) ? name : JSON.stringify(name);
    const mark = schema.required?.includes(name) ? "" : "?";
    const doc = typeof field === "object" ? comment(field.description) : "";
    return `${doc}${key}${mark}: ${typeOf(field, scope)};\n`;
  });
  if (fields.length > 0) return `{\n${indent(fields.join(""))}}`;
  if (schema.anyOf ?? schema.oneOf ?? schema.$ref) return "";
  return `Record<string, ${typeOf(schema.additionalProperties, scope)}>`;
}

/** A method takes the path's parts, then any body, then any query, then options. */
function method(path: string, verb: string, operation: Operation): string {
  const success = Object.entries(operation.responses).find(([status]) => status.startsWith("2"));
  const [replyType, reply] = Object.entries(success?.[1].content ?? {})[0] ?? [];
  if (replyType === "text/event-stream") return "";

  const parameters = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => `${name}: string`);
  const sent: string[] = [];
  if (operation.requestBody) {
    const json = operation.requestBody.content[JSON_TYPE];
    const preset = operation.requestBody.required ? "" : " = {}";
    parameters.push(json ? `json: ${typeOf(json.schema, "api.")}${preset}` : "bytes: Bytes");
    sent.push(json ? "json" : "bytes");
  }
  const query = operation.parameters?.filter((it) => it.in === "query") ?? [];
  if (query.length > 0) {
    const required = query.filter((it) => it.required).map((it) => it.name);
    const fields = query.map((it) => [it.name, { description: it.description, ...it.schema }]);
    const type = objectType({ properties: Object.fromEntries(fields), required }, "api.");
    parameters.push(`query: ${type}${required.length > 0 ? "" : " = {}"}`);
    sent.push("query");
  }

  const [result, read] =
    replyType === undefined
      ? ["void", "none"]
      : replyType === JSON_TYPE
        ? [typeOf(reply?.schema, "api."), "json"]
        : replyType.startsWith("text/")
          ? ["string", "text"]
          : ["Blob", "blob"];
  const url = path.includes("{") ? `path\`${path.replaceAll("{", "${")}\`` : `"${path}"`;
  const signature = [...parameters, "options?: CallOptions"].join(", ");
  const call = `"${verb.toUpperCase()}", ${url}, { ${[...sent, "...options"].join(", ")} }`;
  return `${comment(operation.summary, operation.description)}${operation.operationId}(${signature}): Promise<${result}> {
  return this.call("${read}", ${call});
}
`;
}

function types(spec: Spec): string {
  const named = Object.entries(spec.components.schemas).map(
    ([name, schema]) => `${comment(schema.description)}export type ${name} = ${typeOf(schema)};\n`,
  );
  return HEADER + named.join("\n");
}

function operations(spec: Spec): string {
  const methods = Object.entries(spec.paths).flatMap(([path, verbs]) =>
    Object.entries(verbs).map(([verb, operation]) => method(path, verb, operation)),
  );
  return `${HEADER}import { type Bytes, type CallOptions, path, Transport } from "./transport.ts";
import type * as api from "./types.ts";

export class Operations extends Transport {
${indent(methods.filter(Boolean).join("\n"))}}
`;
}

const spec: Spec = JSON.parse(readFileSync(new URL("../../openapi.json", import.meta.url), "utf8"));
for (const [name, text] of Object.entries({ types: types(spec), operations: operations(spec) })) {
  const file = new URL(`src/${name}.ts`, import.meta.url);
  if (!process.argv.includes("--check")) {
    writeFileSync(file, text);
  } else if (readFileSync(file, "utf8").replaceAll("\r\n", "\n") !== text) {
    console.error(`src/${name}.ts is stale; run \`node clients/typescript/generate.ts\``);
    process.exitCode = 1;
  }
}
