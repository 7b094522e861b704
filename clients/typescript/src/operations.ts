// Made from openapi.json by generate.ts. Do not edit.

import { type Bytes, type CallOptions, path, Transport } from "./transport.ts";
import type * as api from "./types.ts";

export class Operations extends Transport {
  /** See that the server is up */
  getHealth(options?: CallOptions): Promise<api.Health> {
    return this.call("json", "GET", "/v1/health", { ...options });
  }

  /** Get the server's defaults and limits */
  getServer(options?: CallOptions): Promise<api.ServerInfo> {
    return this.call("json", "GET", "/v1/server", { ...options });
  }

  /** Get this document */
  getOpenApi(options?: CallOptions): Promise<unknown> {
    return this.call("json", "GET", "/v1/openapi.json", { ...options });
  }

  /** Make a thread, or find it by its key */
  createThread(json: api.NewThread = {}, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "POST", "/v1/threads", { json, ...options });
  }

  /** List threads, latest prompt first */
  listThreads(query: {
    /** Text in the title, id, folder, provider or model, in any case. */
    q?: string;
    status?: api.ThreadStatus;
    provider?: string;
    owner?: string;
    /** Each is `KEY=VALUE`, and all must hold. A value that is no text is compared as JSON. */
    metadata?: Array<string>;
    cwd?: string;
    thread_key?: string;
    archived?: "false" | "true" | "any";
    /** With the child threads that agents started, which is the default. */
    delegates?: boolean;
    /** 50 by default. */
    limit?: number;
    cursor?: string;
  } = {}, options?: CallOptions): Promise<api.ThreadPage> {
    return this.call("json", "GET", "/v1/threads", { query, ...options });
  }

  /** Get a thread */
  getThread(id: string, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "GET", path`/v1/threads/${id}`, { ...options });
  }

  /** Change a thread */
  updateThread(id: string, json: api.ThreadChange = {}, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "PATCH", path`/v1/threads/${id}`, { json, ...options });
  }

  /** Delete a thread */
  deleteThread(id: string, query: {
    /** Cancel an open turn first, and discard unsaved work in its worktree. */
    force?: boolean;
  } = {}, options?: CallOptions): Promise<void> {
    return this.call("none", "DELETE", path`/v1/threads/${id}`, { query, ...options });
  }

  /** Get whole items by turn */
  getTimeline(id: string, query: {
    /** Of entries: 500 by default. A page of large ones has fewer. */
    limit?: number;
    cursor?: string;
  } = {}, options?: CallOptions): Promise<api.Timeline> {
    return this.call("json", "GET", path`/v1/threads/${id}/timeline`, { query, ...options });
  }

  /** Copy a thread's conversation */
  forkThread(id: string, json: api.Fork = {}, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "POST", path`/v1/threads/${id}/fork`, { json, ...options });
  }

  /** Drop a thread's later turns */
  rewindThread(id: string, json: api.Rewind, options?: CallOptions): Promise<api.ThreadRewound> {
    return this.call("json", "POST", path`/v1/threads/${id}/rewind`, { json, ...options });
  }

  /** Have the model name a thread */
  titleThread(id: string, json: Record<string, never> = {}, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "POST", path`/v1/threads/${id}/title`, { json, ...options });
  }

  /** Send a prompt */
  createTurn(id: string, json: api.NewTurn, options?: CallOptions): Promise<api.TurnAccepted> {
    return this.call("json", "POST", path`/v1/threads/${id}/turns`, { json, ...options });
  }

  /** Get a turn, or wait for its end */
  getTurn(id: string, turn: string, query: {
    /** How long to wait for the turn's end, as in `60s`. After that the turn is given as it stands. */
    wait?: string;
    /** With `needs_input`, a request that waits also ends the wait. */
    until?: "ended" | "needs_input";
  } = {}, options?: CallOptions): Promise<api.Turn> {
    return this.call("json", "GET", path`/v1/threads/${id}/turns/${turn}`, { query, ...options });
  }

  /** Cancel a turn */
  cancelTurn(id: string, turn: string, json: Record<string, never> = {}, options?: CallOptions): Promise<api.Turn> {
    return this.call("json", "POST", path`/v1/threads/${id}/turns/${turn}/cancel`, { json, ...options });
  }

  /** Cancel all open turns */
  cancelThread(id: string, json: Record<string, never> = {}, options?: CallOptions): Promise<api.Cancelled> {
    return this.call("json", "POST", path`/v1/threads/${id}/cancel`, { json, ...options });
  }

  /** Shrink the conversation */
  compactThread(id: string, json: Record<string, never> = {}, options?: CallOptions): Promise<api.TurnAccepted> {
    return this.call("json", "POST", path`/v1/threads/${id}/compact`, { json, ...options });
  }

  /** Answer a request */
  answerRequest(id: string, request: string, json: api.Answer, options?: CallOptions): Promise<api.RequestClosed> {
    return this.call("json", "POST", path`/v1/threads/${id}/requests/${request}`, { json, ...options });
  }

  /** List all that waits for an answer */
  listRequests(query: {
    owner?: string;
  } = {}, options?: CallOptions): Promise<api.WaitingRequestPage> {
    return this.call("json", "GET", "/v1/requests", { query, ...options });
  }

  /** Store a file for a prompt */
  uploadFile(id: string, bytes: Bytes, query: {
    /** The file's name, with no folder. */
    name: string;
  }, options?: CallOptions): Promise<api.Uploaded> {
    return this.call("json", "POST", path`/v1/threads/${id}/uploads`, { bytes, query, ...options });
  }

  /** Get an image or a large value */
  getBlob(id: string, blob: string, options?: CallOptions): Promise<Blob> {
    return this.call("blob", "GET", path`/v1/threads/${id}/blobs/${blob}`, { ...options });
  }

  /** List a part of the thread's folder */
  listFiles(id: string, query: {
    /** By default the thread's folder itself. */
    path?: string;
    cursor?: string;
  } = {}, options?: CallOptions): Promise<api.FileInfoPage> {
    return this.call("json", "GET", path`/v1/threads/${id}/files`, { query, ...options });
  }

  /** Get a file of the thread's folder */
  getFile(id: string, query: {
    /** From the thread's folder, or absolute. */
    path: string;
  }, options?: CallOptions): Promise<Blob> {
    return this.call("blob", "GET", path`/v1/threads/${id}/file`, { query, ...options });
  }

  /** Get what the thread has changed */
  getDiff(id: string, options?: CallOptions): Promise<string> {
    return this.call("text", "GET", path`/v1/threads/${id}/diff`, { ...options });
  }

  /** List providers */
  listProviders(query: {
    /** Ask each program who it is, unless it said so in the last minute. Otherwise none is started. */
    probe?: boolean;
    /** Ask again, however fresh the last answer is. */
    refresh?: boolean;
  } = {}, options?: CallOptions): Promise<api.ProviderInfoPage> {
    return this.call("json", "GET", "/v1/providers", { query, ...options });
  }

  /** Add a model endpoint */
  addProvider(json: api.NewEndpoint, options?: CallOptions): Promise<api.ProviderInfo> {
    return this.call("json", "POST", "/v1/providers", { json, ...options });
  }

  /** Get a provider */
  getProvider(provider: string, query: {
    /** Ask each program who it is, unless it said so in the last minute. Otherwise none is started. */
    probe?: boolean;
    /** Ask again, however fresh the last answer is. */
    refresh?: boolean;
  } = {}, options?: CallOptions): Promise<api.ProviderInfo> {
    return this.call("json", "GET", path`/v1/providers/${provider}`, { query, ...options });
  }

  /** Switch a provider on or off */
  updateProvider(provider: string, json: api.ProviderChange, options?: CallOptions): Promise<api.ProviderInfo> {
    return this.call("json", "PATCH", path`/v1/providers/${provider}`, { json, ...options });
  }

  /** Check a provider */
  diagnoseProvider(provider: string, json: Record<string, never> = {}, options?: CallOptions): Promise<api.Diagnosis> {
    return this.call("json", "POST", path`/v1/providers/${provider}/diagnose`, { json, ...options });
  }

  /** List models and their options, by provider */
  listModels(query: {
    /** By default all that are installed and set up. */
    provider?: string;
    /** The workspace, for providers whose answer depends on it. */
    cwd?: string;
    /** Ask again, however fresh the last answer is. */
    refresh?: boolean;
  } = {}, options?: CallOptions): Promise<api.ModelListPage> {
    return this.call("json", "GET", "/v1/models", { query, ...options });
  }

  /** List quotas, by provider */
  listLimits(query: {
    /** By default all that are installed and set up. */
    provider?: string;
    /** The workspace, for providers whose answer depends on it. */
    cwd?: string;
    /** Ask again, however fresh the last answer is. */
    refresh?: boolean;
  } = {}, options?: CallOptions): Promise<api.ProviderLimitsPage> {
    return this.call("json", "GET", "/v1/limits", { query, ...options });
  }

  /** List the config's personas */
  listPersonas(options?: CallOptions): Promise<api.PersonaInfoPage> {
    return this.call("json", "GET", "/v1/personas", { ...options });
  }

  /** List the installed plugins */
  listPlugins(options?: CallOptions): Promise<api.PluginInfoPage> {
    return this.call("json", "GET", "/v1/plugins", { ...options });
  }

  /** Add up tokens and cost */
  getUsage(query: {
    /** `day` by default. */
    by?: api.UsageGroup;
    /** Gives each row `parts`, added up by this. */
    split?: api.UsageGroup;
    since?: api.Timestamp;
  } = {}, options?: CallOptions): Promise<api.UsageTotalPage> {
    return this.call("json", "GET", "/v1/usage", { query, ...options });
  }

  /** Run a provider's action */
  runAction(provider: string, action: string, json: api.ActionInput = {}, options?: CallOptions): Promise<api.ActionResult> {
    return this.call("json", "POST", path`/v1/providers/${provider}/actions/${action}`, { json, ...options });
  }

  /** Get a plugin's icon */
  getIcon(plugin: string, name: string, options?: CallOptions): Promise<Blob> {
    return this.call("blob", "GET", path`/v1/icons/${plugin}/${name}`, { ...options });
  }

  /** List what was allowed for always */
  listGrants(query: {
    /** By default all. */
    folder?: string;
  } = {}, options?: CallOptions): Promise<api.GrantPage> {
    return this.call("json", "GET", "/v1/grants", { query, ...options });
  }

  /** Take a grant back */
  deleteGrant(query: {
    folder: string;
    rule: string;
  }, options?: CallOptions): Promise<void> {
    return this.call("none", "DELETE", "/v1/grants", { query, ...options });
  }

  /** List what can be imported */
  listSessions(provider: string, query: {
    /** The folder in which the agent ran. */
    cwd: string;
  }, options?: CallOptions): Promise<api.PastSessionPage> {
    return this.call("json", "GET", path`/v1/providers/${provider}/sessions`, { query, ...options });
  }

  /** Make a thread of a session */
  importSession(provider: string, json: api.Import, options?: CallOptions): Promise<api.Thread> {
    return this.call("json", "POST", path`/v1/providers/${provider}/import`, { json, ...options });
  }
}
