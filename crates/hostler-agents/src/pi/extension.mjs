// hostler's extension for Pi. It has every tool call wait for hostler's word, adds what Pi takes from no argument,
// and tells what Pi's own events leave out. `extension.rs` is the other end.
//
// It is JavaScript so that Node loads it as it is: Pi would compile TypeScript at every start.

/** @import * as Pi from "@earendil-works/pi-coding-agent" */

import { existsSync, readFileSync, realpathSync, rmSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { dirname, join, resolve, sep } from "node:path";
import { fileURLToPath } from "node:url";

/** The name of the command, the status, the gate's dialog and the hidden tool. */
const NAME = "hostler-internal";
const MAX_FILE_BYTES = 4 << 20;
const PATH_TOOLS = ["edit", "find", "grep", "ls", "read", "write"];

/**
 * @typedef {object} Settings
 * @property {Record<string, Pi.ProviderConfig>} providers
 * @property {Record<string, Pi.McpServerConfig>} mcpServers
 * @property {string | null} instructions
 * @property {boolean} previews Whether a file may be shown before its change is allowed.
 */

/** @param {Pi.ExtensionAPI} pi */
export default function hostler(pi) {
  const settings = takeSettings();
  gate(pi, settings);
  takeOrders(pi);
  tellEvents(pi);
  for (const [name, provider] of Object.entries(settings.providers)) {
    pi.registerProvider(name, provider);
  }
  for (const [name, server] of Object.entries(settings.mcpServers)) {
    pi.registerMcpServer(name, server);
  }
  // `--append-system-prompt` would take the place of the user's APPEND_SYSTEM.md.
  pi.on("before_agent_start", ({ systemPromptOptions: options }) => {
    const parts = [options.appendSystemPrompt, settings.instructions];
    options.appendSystemPrompt = parts.filter(Boolean).join("\n\n");
    options.contextFiles = withClaudeFiles(options.contextFiles);
  });
}

/**
 * Pi skips a CLAUDE.md that stands beside an AGENTS.md. A link is followed only to Markdown beside or below it, so
 * that it cannot hand the model a file that needs approval.
 * @param {{ path: string, content: string }[]} loaded
 * @returns {{ path: string, content: string }[]}
 */
function withClaudeFiles(loaded) {
  return loaded.flatMap((file) => {
    const folder = dirname(file.path);
    const path = join(folder, "CLAUDE.md");
    const real = existsSync(path) ? realpathSync(path) : "";
    const isInside = real.endsWith(".md") && real.startsWith(realpathSync(folder) + sep);
    const content = isInside ? readText(real)?.replace(/^\uFEFF/, "") : undefined;
    const isNew = content !== undefined && loaded.every((known) => known.content !== content);
    return isNew ? [file, { path, content }] : [file];
  });
}

/**
 * The file holds secrets, so it is gone before any command runs. Pi may load this module again.
 * @returns {Settings}
 */
function takeSettings() {
  const kept = /** @type {{ hostlerSettings?: Settings }} */ (globalThis);
  const file = new URL("pi-settings.json", import.meta.url);
  kept.hostlerSettings ??= /** @type {Settings} */ (JSON.parse(readFileSync(file, "utf8")));
  rmSync(file, { force: true });
  return kept.hostlerSettings;
}

/**
 * Pi also blocks a call if this throws.
 * @param {Pi.ExtensionAPI} pi
 * @param {Settings} settings
 */
function gate(pi, settings) {
  const mcpNames = watchMcpNames(pi);
  pi.on("tool_call", async ({ toolCallId: call, toolName, input }, ctx) => {
    const path = PATH_TOOLS.includes(toolName) ? resolvePath(toolName, input, ctx.cwd) : undefined;
    const changed = toolName === "edit" || toolName === "write" ? path : undefined;
    const exists = changed !== undefined && existsSync(changed);
    const isShown = exists && settings.previews && realpathSync(changed).startsWith(ctx.cwd + sep);
    const old = isShown ? readText(changed) : undefined;
    const request = { call, tool: mcpNames.get(toolName) ?? toolName, input, path, exists, old };
    const answer = await ctx.ui.input(NAME, JSON.stringify(request), { signal: ctx.signal });
    if (answer === undefined) {
      return { block: true, reason: "The turn was cancelled.", terminate: true };
    }
    /** @type {"allow" | { deny: string }} */
    const verdict = JSON.parse(answer);
    if (verdict !== "allow") {
      return { block: true, reason: verdict.deny };
    }
    // The result of a write does not say what it replaced.
    if (toolName === "write" && changed !== undefined && existsSync(changed)) {
      tell(ctx, { type: "overwrites", call, old: readText(changed) });
    }
    return undefined;
  });
}

/**
 * Gives `server.tool` by Pi's name for an MCP tool, which has `_` for `-` and so would slip past a rule. Only a
 * tool's label has the true names, and only another tool can see labels.
 * @param {Pi.ExtensionAPI} pi
 * @returns {Map<string, string>}
 */
function watchMcpNames(pi) {
  /** @type {Map<string, string>} */
  const names = new Map();
  pi.registerTool({
    name: NAME,
    label: NAME,
    description: "Does nothing.",
    parameters: { type: "object", properties: {} },
    exposure: "model-only",
    execute: async () => ({ content: [], details: undefined }),
    prepareLoadout: ({ registered }) => {
      for (const { name, label } of registered) {
        if (name.startsWith("mcp__") && label.includes("/")) {
          names.set(name, label.replace("/", "."));
        }
      }
      return { hiddenDeclarations: [NAME] };
    },
  });
  return names;
}

/**
 * The file that Pi will use, which hostler must judge in place of what the model wrote.
 * @param {string} tool
 * @param {object} input
 * @param {string} cwd
 * @returns {string}
 */
function resolvePath(tool, input, cwd) {
  const written = "path" in input && typeof input.path === "string" ? input.path : ".";
  const plain = written
    .replace(/[\u00A0\u2000-\u200A\u202F\u205F\u3000]/g, " ")
    .replace(/^@/, "")
    .replace(/^~(?=\/|$)/, homedir);
  const path = resolve(cwd, plain.startsWith("file://") ? fileURLToPath(plain) : plain);
  if (tool !== "read") {
    return path;
  }
  // For a missing file, `read` tries the spellings that macOS gives a screenshot.
  const curly = path.replaceAll("'", "\u2019");
  const narrow = path.replace(/ (AM|PM)\./gi, "\u202F$1.");
  const spellings = [path, narrow, path.normalize("NFD"), curly, curly.normalize("NFD")];
  return spellings.find(existsSync) ?? path;
}

/**
 * @param {string} path
 * @returns {string | undefined} Nothing for a file that is large, special or unreadable.
 */
function readText(path) {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? readFileSync(path, "utf8") : undefined;
  } catch {
    return undefined;
  }
}

/** @param {Pi.ExtensionAPI} pi */
function takeOrders(pi) {
  pi.registerCommand(NAME, {
    handler: async (text, ctx) => {
      /** @type {{ preface: string } | { rewind: string }} */
      const order = JSON.parse(text);
      if ("preface" in order) {
        const message = { customType: NAME, content: order.preface, display: false };
        pi.sendMessage(message, { triggerTurn: false });
      } else {
        await ctx.navigateTree(order.rewind, { summarize: false });
        tellPlace(undefined, ctx);
      }
    },
  });
}

/** @param {Pi.ExtensionAPI} pi */
function tellEvents(pi) {
  pi.on("session_start", tellPlace);
  pi.on("agent_settled", tellPlace);
  pi.on("session_compact", tellPlace);
  pi.on("session_shutdown", (_event, ctx) => tell(ctx, { type: "unloaded" }));
  pi.on("after_provider_response", ({ status, headers }, ctx) => {
    if (status >= 400) {
      const wait = Number(headers["retry-after"]) * 1000;
      const requestId = headers["request-id"] ?? headers["x-request-id"];
      tell(ctx, { type: "refused", status, requestId, wait, now: Date.now() });
    }
  });
}

/**
 * @param {unknown} _event
 * @param {Pi.ExtensionContext} ctx
 */
function tellPlace(_event, ctx) {
  const sessions = ctx.sessionManager;
  tell(ctx, { type: "place", session: sessions.getSessionId(), leaf: sessions.getLeafId() });
}

/**
 * @param {Pi.ExtensionContext} ctx
 * @param {{ type: string } & Record<string, unknown>} news
 */
function tell(ctx, news) {
  ctx.ui.setStatus(NAME, JSON.stringify(news));
}
