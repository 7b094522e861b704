// Made from openapi.json by generate.ts. Do not edit.

/** What an agent wants to do. */
export type Action = {
  kind: ActionKind;
  command?: string | null;
  /** Where a command runs, if the agent says. */
  cwd?: string | null;
  /** Absolute, or relative to the thread's folder. Empty when the agent does not say. */
  paths?: Array<string>;
  tool?: string | null;
  /** The command will run in the provider's sandbox, which `auto` mode allows. */
  sandboxed?: boolean;
};

export type ActionInput = {
  /** They must fit the action's `schema`. */
  values?: Record<string, unknown>;
};

export type ActionKind = "command" | "edit" | "read" | "search" | "tool" | (string & {});

/** What came of a provider's action. */
export type ActionResult = {
  /** Plain text. */
  message: string;
  /** A page for the user to open, always `http` or `https`. */
  url?: string | null;
};

export type Answer = {
  decision: Decision;
  /** `once` if absent. */
  scope?: Scope | null;
  /** The reason for a `deny` or `dismiss`, which the agent is told. */
  message?: string | null;
  /** To `submit` a question: for each question's id, labels of its options or free text. */
  answers?: Record<string, Array<string>> | null;
  /** To `submit` a form. */
  values?: Record<string, unknown> | null;
  /** To `submit` a tool call. The agent gets text as it is, and anything else as JSON. An error is a `deny`. */
  result?: unknown;
  actor?: string | null;
};

/** A file, as it was when its prompt was accepted. */
export type Attachment = {
  path: string;
  blob: Blob;
};

/** One provider's go at a turn. It is the body of `attempt.ended` if the turn goes on after it. */
export type Attempt = {
  provider: string;
  model: string | null;
  purpose: Purpose;
  outcome: Outcome;
  duration_ms: number;
  usage: Usage;
  error: Failure | null;
};

/** The body of `attempt.started`. A turn's first attempt has none if it is work by the thread's own provider. */
export type AttemptStarted = {
  provider: string;
  model: string | null;
  purpose: Purpose;
};

/** A large value, stored beside the thread's log. */
export type Blob = {
  id: string;
  bytes: number;
  media_type: string;
};

/** A limit on what may be used, by delegates too. */
export type Budget = {
  /** What a subscription covers does not count. */
  usd?: number | null;
  /** Input, cached or not, and output. */
  tokens?: number | null;
};

export type Cancelled = {
  /** Those that were open. They have ended by now. */
  cancelled: Array<TurnId>;
};

/** What a provider, or one session of it, can do. */
export type Capabilities = {
  modes: Array<Mode>;
  gates: Array<Gate>;
  /** A session can go on in a new process. Without this, each process gets a handoff. */
  resume: boolean;
  /** A turn goes on without its session, and a new session can follow it from where the last one stopped. */
  rejoin?: boolean;
  lacks?: Array<Lack>;
  /** `base_url` and `key` work. */
  endpoint: boolean;
  /** The agent can be kept from running a folder's own hooks and settings. */
  folder_trust: boolean;
  /** A control that is absent is refused. */
  controls: Record<string, Support>;
  /** The kinds of thinking setting that can be sent to it. */
  thinking: Array<Thinking>;
  /** The subjects that were built from documents alone, and never ran. */
  unverified?: Array<string>;
};

export type ChangeKind = "add" | "update" | "delete" | (string & {});

export type Check = {
  subject: CheckSubject;
  outcome: CheckOutcome;
  message: string;
  hint: string | null;
};

export type CheckOutcome = "passed" | "failed" | "unknown" | (string & {});

export type CheckSubject = "settings" | "install" | "identity" | "version" | "sign_in" | "health" | "turn" | (string & {});

/** An answer that a request offers. */
export type Choice = {
  label: string;
  decision: Decision;
  scope: Scope;
};

export type Control = "steer" | "questions" | "plan_review" | "forms" | "fork" | "rewind" | "compact" | "images" | "files" | "instructions" | "mcp_stdio" | "mcp_http" | "skills" | "output_schema" | "todos" | "subagents" | "background" | "models" | "limits" | "import" | (string & {});

export type Cost = {
  usd: number;
  /** `estimated` if any of it is. */
  source: CostSource;
  /** Some of the tokens have no known price. */
  partial?: boolean;
  /** How much of `usd` a subscription covers, and nobody is billed for. */
  subscription_usd?: number;
};

export type CostSource = "reported" | "estimated" | (string & {});

export type Decider = {
  kind: DeciderKind;
  actor?: string | null;
  /** The rule or grant that decided, or the name of the mode. */
  rule?: string | null;
};

export type DeciderKind = "user" | "mode" | "rule" | "grant" | "host" | (string & {});

export type Decision = "allow" | "deny" | "submit" | "dismiss" | (string & {});

/** Who started a child thread. */
export type Delegator = {
  /** Null for an MCP client outside any thread. */
  thread: ThreadId | null;
  /** How many delegations lead to the child. */
  depth: number;
};

/** What `hostler doctor` found of one provider. */
export type Diagnosis = {
  provider: ProviderInfo;
  /** Those that apply to it. */
  checks: Array<Check>;
  /** The names of the caller's variables that its program does not get. */
  withheld: Array<string>;
  /** Why the sample turn failed. */
  error: Failure | null;
};

export type ErrorCategory = "not_installed" | "not_authorized" | "auth" | "quota" | "rate_limit" | "overloaded" | "network" | "context_overflow" | "invalid_request" | "protocol" | "crashed" | "stalled" | "timeout" | "budget" | "config" | "unknown" | (string & {});

/** One line of a thread's history. */
export type Event = ({
  /** Strictly rising within a thread, with gaps, and below 2^53. */
  seq: number;
  time: Timestamp;
  thread: ThreadId;
  turn?: TurnId | null;
}) & ({
  type: "thread.created";
} & ThreadSettings | {
  type: "thread.updated";
} & ThreadSettings | {
  type: "thread.rewound";
} & ThreadRewound | {
  type: "thread.state";
} & ThreadNotes | {
  type: "session.started";
} & SessionStarted | {
  type: "turn.queued";
} & TurnStarted | {
  type: "turn.started";
} & TurnStarted | {
  type: "attempt.started";
} & AttemptStarted | {
  type: "attempt.ended";
} & Attempt | {
  type: "item.started";
} & ItemEvent | {
  type: "item.updated";
} & ItemEvent | {
  type: "item.delta";
} & ItemDelta | {
  type: "item.ended";
} & ItemEvent | {
  type: "request.opened";
} & RequestOpened | {
  type: "request.closed";
} & RequestClosed | {
  type: "usage";
} & UsageUpdate | {
  type: "notice";
} & Notice | {
  type: "provider.unhandled";
} & Unhandled | {
  type: "turn.ended";
} & TurnEnded);

/** Why a turn failed or did not begin: the `error` of the contract. */
export type Failure = {
  /** Whether the same prompt may work later with nothing changed. */
  retryable: boolean;
  category: ErrorCategory;
  message: string;
  provider: string | null;
  endpoint: string | null;
  /** The endpoint's HTTP status. */
  status: number | null;
  /** The provider's own name for the error. */
  code: string | null;
  request_id: string | null;
  resets_at: Timestamp | null;
  /** What the user can do about it. */
  hint: string | null;
  /** Bounded and redacted, such as the end of the agent's stderr. */
  details: string | null;
  recovery?: Recovery | null;
};

export type FileChange = {
  path: string;
  kind: ChangeKind;
  /** A unified diff, with its `---` and `+++` lines. */
  diff: string;
  /** The new path of a renamed file. */
  moved_to?: string | null;
  /** All of `diff`, when that is only the head. */
  blob?: Blob | null;
};

export type FileInfo = {
  name: string;
  kind: FileKind;
  bytes: number;
};

export type FileInfoPage = {
  data: Array<FileInfo>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** A link is `other`. */
export type FileKind = "file" | "folder" | "other";

export type Fork = {
  /** The last turn to copy; by default the last that has ended. */
  turn?: TurnId | null;
};

export type Gate = "reads" | "edits" | "commands" | "tools" | (string & {});

/** An allow rule that holds for every thread in a folder. */
export type Grant = {
  folder: string;
  rule: string;
};

export type GrantPage = {
  data: Array<Grant>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

export type Health = {
  /** Always `ok`. */
  status: string;
  version: string;
};

/** What becomes of a prompt while the thread has an open turn. */
export type IfBusy = "queue" | "reject" | "steer";

export type Import = {
  /** The folder in which the agent ran. */
  cwd: string;
  /** The `id` of one of that folder's sessions. */
  session: string;
};

export type Input = string | Array<InputPart>;

export type InputPart = {
  type: "text";
  text: string;
} | {
  type: "upload";
  id: string;
} | {
  type: "file";
  path: string;
};

/** One row of a turn. */
export type Item = {
  id: ItemId;
  kind: ItemKind;
  /** One line that says what the row is. */
  title: string;
  /** The name of an icon: a kind's, or `PLUGIN/NAME`. By default that of its own kind. */
  icon: string;
  status: ItemStatus;
  /** The delegation that this item is part of. */
  parent?: ItemId | null;
  /** It may end after its turn. */
  background?: boolean;
  /** Of a `prompt`, `message`, `reasoning` or `plan`. Always whole. */
  text?: string | null;
  /** A `command`'s shell line, without the wrapper that the agent runs it in. */
  command?: string | null;
  cwd?: string | null;
  exit_code?: number | null;
  /** What a command or any other tool gave back. */
  output?: string | null;
  /** Of a `file_change`. */
  changes?: Array<FileChange> | null;
  /** What a `file_read` or `search` looks at, or where an `image` is. */
  path?: string | null;
  /** A tool's name; `server.tool` for an MCP tool. */
  tool?: string | null;
  /** A tool's arguments. */
  input?: unknown;
  /** Of a `todos` item: the whole list as it now stands. */
  todos?: Array<Todo> | null;
  /** The files that came with a `prompt`. */
  attachments?: Array<Attachment> | null;
  /** The child thread that does a `delegation`'s work. An agent's own sub-agent has none. */
  thread?: ThreadId | null;
  /** Which of its plugin's kinds an `extension` is, as `PLUGIN/NAME`. */
  extension?: string | null;
  /** Plain text to show under an `extension`'s title. */
  detail?: string | null;
  /** An `extension`'s own, which fits the schema of its kind. */
  data?: unknown;
  /** An `image`'s content; else all of `output`, when that is only the head. */
  blob?: Blob | null;
  /** All of `input`, when that is only the head of its JSON. */
  input_blob?: Blob | null;
};

/** Text to append to a field: a preview that `item.ended` replaces. */
export type ItemDelta = {
  item_id: ItemId;
  kind: ItemKind;
  field: TextField;
  text: string;
};

/** The body of `item.started`, `item.updated` and `item.ended`. Until the end, what deltas carry is left out. */
export type ItemEvent = {
  item: Item;
};

/** Names an item. */
export type ItemId = string;

export type ItemKind = "prompt" | "message" | "reasoning" | "command" | "file_change" | "file_read" | "search" | "web" | "tool" | "todos" | "plan" | "delegation" | "compaction" | "image" | "extension" | (string & {});

export type ItemStatus = "running" | "completed" | "failed" | "denied" | "cancelled" | "interrupted" | "withdrawn" | (string & {});

export type Lack = "folder" | "attachments" | "mcp" | "preamble" | "summaries" | (string & {});

export type LimitStatus = "known" | "unknown" | "signed_out" | (string & {});

/** One period of a subscription's allowance. */
export type LimitWindow = {
  id: string;
  /** Such as "5 hours". */
  label: string;
  /** From 0 to 100; null if it is not known. */
  used_percent: number | null;
  resets_at: Timestamp | null;
};

export type Mode = "read-only" | "plan" | "supervised" | "accept-edits" | "auto" | "full" | (string & {});

/** A row of `hostler models`. */
export type ModelInfo = {
  /** What the provider is given. */
  id: string;
  label: string | null;
  aliases: Array<string>;
  /** The provider uses it when no model is named. */
  default: boolean;
  context_window: number | null;
  /** Null if this source does not know. Any kind but `none` comes with an option whose id is `thinking`. */
  thinking: Thinking | null;
  options: Array<OptionInfo>;
};

/** One provider's models. Any other id may be tried too. */
export type ModelList = {
  provider: string;
  source: ModelSource;
  /** When the list was true; null for the config's. */
  as_of: Timestamp | null;
  models: Array<ModelInfo>;
  /** Why there is no fresh list. */
  discovery_error: Failure | null;
};

export type ModelListPage = {
  data: Array<ModelList>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

export type ModelSource = "config" | "discovered" | "catalog" | (string & {});

/** It is written to the config file. It can name no command, variable or stored secret. */
export type NewEndpoint = {
  name: string;
  /** `openai-chat`, `openai-responses` or `anthropic`. */
  kind?: string | null;
  /** In place of `kind`: the agent or preset that is to use the endpoint. Its own key is never sent there. */
  extends?: string | null;
  base_url: string;
  model?: string | null;
  /** Stored as a secret with the provider's name, and never given back. */
  key?: string | null;
};

/** A thread with no turn yet. */
export type NewThread = {
  /** `PROVIDER` or `PROVIDER:MODEL`. */
  provider?: string | null;
  model?: string | null;
  /** Values for the model's options, such as `thinking`. */
  model_options?: Record<string, string> | null;
  mode?: Mode | null;
  /** An absolute path. Without it the thread gets an empty folder, which is deleted with it. */
  cwd?: string | null;
  /** By default the start of the first prompt. */
  title?: string | null;
  persona?: string | null;
  /** Added to the agent's own. */
  instructions?: string | null;
  /** Work in a git worktree made from `cwd`. */
  worktree?: boolean | null;
  /** The providers that take over a turn, in place of the config's. */
  fallback?: Array<string> | null;
  /** Whether the agent can hand work to child threads, in place of the config's choice. */
  delegation?: boolean | null;
  /** Rules, added to the config's. */
  allow?: Array<string> | null;
  deny?: Array<string> | null;
  /** For all its turns together. It cannot raise the config's. */
  budget?: Budget | null;
  /** Only these of the config's MCP servers. */
  mcp_servers?: Array<string> | null;
  /** The caller's own tools. */
  tools?: Array<ToolSpec> | null;
  /** The caller's name for whoever the thread is for. */
  owner?: string | null;
  /** The caller's own data, up to 16 KiB. */
  metadata?: Record<string, unknown> | null;
  /** If a thread has this key, that one is given and the other fields go unused. */
  thread_key?: string | null;
};

/** A prompt. Its provider, model, options, mode, persona, instructions, tools, fallback and delegation stay with the thread. */
export type NewTurn = {
  input: Input;
  if_busy?: IfBusy | null;
  provider?: string | null;
  model?: string | null;
  /** Added to the thread's. Empty text stands for an option's default. */
  model_options?: Record<string, string> | null;
  mode?: Mode | null;
  persona?: string | null;
  instructions?: string | null;
  tools?: Array<ToolSpec> | null;
  fallback?: Array<string> | null;
  delegation?: boolean | null;
  /** Rules for this turn, added to the thread's. */
  allow?: Array<string> | null;
  deny?: Array<string> | null;
  /** A JSON Schema. An answer that fits it is the turn's `output`, and any other fails the turn. */
  output_schema?: unknown;
  /** For this turn. */
  budget?: Budget | null;
  /** As in `10m`. Time in the queue counts. */
  timeout?: string | null;
  on_request?: Unanswered | null;
  /** When every provider is resting, wait for the first to come back. */
  wait_for_quota?: boolean | null;
  /** Nobody waits for it, so the config's `[background]` applies. */
  background?: boolean | null;
  /** The caller's name for whoever sent the prompt. */
  actor?: string | null;
  /** The caller's own data, up to 16 KiB. */
  metadata?: Record<string, unknown> | null;
};

/** Something worth knowing that is no failure. */
export type Notice = {
  code: NoticeCode;
  message: string;
  /** The failure behind a `retry` or a `fallback`, as far as it is known. */
  error?: Failure | null;
};

export type NoticeCode = "retry" | "reconnecting" | "fallback" | "recovery" | "fallback_unusable" | "waiting_for_quota" | "waiting_for_slot" | "rotation" | "metric_missing" | "unpriced" | "mode_narrowed" | "unenforced" | "untrusted" | "key_from_environment" | "frame_too_large" | "limit" | "unsupported" | "steer_lost" | "withheld" | "option_changed" | "provider" | (string & {});

export type OptionChoice = {
  value: string;
  label: string;
  tone: Tone;
};

/** A setting of a model, with all that is needed to draw it. */
export type OptionInfo = {
  id: string;
  label: string;
  kind: OptionKind;
  choices?: Array<OptionChoice>;
  /** A regular expression for the whole of a text value. */
  pattern?: string | null;
  /** Absent leaves the value to the agent. */
  default?: string | null;
  /** The name of an icon. */
  icon?: string | null;
  tone: Tone;
  placement: Placement;
  /** It is shown even while it has its default. */
  pinned: boolean;
};

export type OptionKind = "select" | "toggle" | "text" | (string & {});

export type Outcome = "completed" | "failed" | "cancelled" | "interrupted" | (string & {});

/** What a thread was forked from. */
export type Parent = {
  thread: ThreadId;
  /** The last turn that was copied. The copies keep their ids and their `seq`. */
  turn: TurnId;
};

/** A session in an agent's own store, which can be imported. */
export type PastSession = {
  /** The provider's own. */
  id: string;
  /** The folder that it works in. */
  cwd: string;
  /** Its name, or else how it began. */
  title: string | null;
  updated_at: Timestamp | null;
};

export type PastSessionPage = {
  data: Array<PastSession>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** A persona of the config, as one who chooses among them needs it. What it leaves open is null. */
export type PersonaInfo = {
  name: string;
  description: string | null;
  provider: string | null;
  model: string | null;
  mode: Mode | null;
};

export type PersonaInfoPage = {
  data: Array<PersonaInfo>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

export type Placement = "composer" | "header" | "settings" | (string & {});

/** A row of `hostler plugin list`, and what is shown before a plugin is installed. It holds no secret. */
export type PluginInfo = {
  id: string;
  /** The folder or git URL that it came from. */
  source: string;
  enabled: boolean;
  version: string | null;
  description: string | null;
  /** Those that load. */
  providers: Array<PluginProvider>;
  settings: Array<PluginSetting>;
  /** Those that its providers run. A pack has none. */
  programs: Array<PluginProgram>;
  /** Under the user's home. No agent may read them. */
  credential_folders: Array<string>;
  icons: Array<string>;
  item_kinds: Array<string>;
  state_kinds: Array<string>;
  /** The entries that do not load. */
  problems: Array<PluginProblem>;
};

export type PluginInfoPage = {
  data: Array<PluginInfo>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

export type PluginProblem = {
  /** Its key in the manifest, like `providers.mine`. */
  entry: string;
  reason: string;
};

export type PluginProgram = {
  name: string;
  /** With links resolved. */
  path: string;
  /** Of the content that is allowed. */
  sha256: string;
  /** It is one of the plugin's own files. */
  is_own: boolean;
  /** The first line of a script. */
  shebang: string | null;
};

/** What one of a plugin's providers receives. */
export type PluginProvider = {
  name: string;
  kind: string;
  /** Where prompts and its key go. */
  base_url: string | null;
  /** The hosts that its program says it talks to. */
  hosts: Array<string>;
  /** The user's variables that it gets beyond those that every agent does. `*` is any text. */
  variables: Array<string>;
  /** Its `[providers.NAME]` table as the manifest has it, in TOML. */
  config: string;
};

export type PluginSetting = {
  name: string;
  label: string;
  type: SettingType;
  choices: Array<string>;
  /** Null for a secret. */
  default: string | null;
  /** The value in force. Null for a secret. */
  value: string | null;
  /** The user has given it a value. */
  is_set: boolean;
};

/** Why a call was refused, as in RFC 9457. */
export type Problem = {
  status: number;
  /** The status in words. */
  title: string;
  /** Stable: programs decide on this. */
  code: string;
  detail: string;
  /** What to do about it. */
  hint?: string | null;
  /** The same in the form that events have, unless the fault lies in the HTTP request alone. */
  error?: Failure | null;
  /** With `request_closed`: how the request ended. */
  closed?: RequestClosed | null;
};

/** Something that a provider does when it is asked to, outside any thread. */
export type ProviderAction = {
  id: string;
  label: string;
  description?: string | null;
  /** The name of an icon: an item kind's, or `PLUGIN/NAME`. */
  icon?: string | null;
  /** The JSON Schema of its values, as a form has one. Without it, the action takes none. */
  schema?: unknown;
};

export type ProviderChange = {
  enabled: boolean;
};

/** A row of `hostler providers`. */
export type ProviderInfo = {
  name: string;
  label: string;
  kind: string;
  status: ProviderStatus;
  capabilities: Capabilities;
  /** False if it, or a provider that it extends, is switched off. */
  enabled: boolean;
  /** A turn that names no provider gets this one. */
  default: boolean;
  /** Where its program was found. */
  program: string | null;
  /** Of its program, if that was asked and told. */
  version: string | null;
  /** The controls among its capabilities that need a newer version. */
  needs_update: Array<Control>;
  model: string | null;
  base_url: string | null;
  /** The name of an icon: an item kind's, or `PLUGIN/NAME`. */
  icon?: string | null;
  /** The hosts that it says it connects to. */
  hosts?: Array<string>;
  actions?: Array<ProviderAction>;
  /** Why it is not ready. */
  reason: string | null;
  /** How to make it ready. */
  hint: string | null;
};

export type ProviderInfoPage = {
  data: Array<ProviderInfo>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** What `hostler limits` tells of one provider. */
export type ProviderLimits = {
  provider: string;
  status: LimitStatus;
  /** Empty unless the status is `known`. */
  windows: Array<LimitWindow>;
  /** When the provider was asked. */
  as_of: Timestamp | null;
  /** Why nothing is known. */
  reason: string | null;
  hint: string | null;
};

export type ProviderLimitsPage = {
  data: Array<ProviderLimits>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

export type ProviderStatus = "ready" | "not_installed" | "signed_out" | "expired" | "too_old" | "unknown" | "inactive" | (string & {});

export type Purpose = "work" | "compaction" | "summary" | (string & {});

export type Question = {
  /** Its key in an answer's `answers`. */
  id: string;
  text: string;
  /** A word or two for a tab or a chip. */
  header?: string | null;
  options: Array<QuestionOption>;
  /** Several answers may be given. */
  multiple: boolean;
  /** An answer may be other than an option's label. */
  free_text: boolean;
  /** The answer is not logged. */
  secret: boolean;
};

export type QuestionOption = {
  label: string;
  description?: string | null;
};

export type Recovery = "sign_in" | "restart" | "session_lost" | "unarchive" | "rest_until" | (string & {});

/** Something that waits for an answer. */
export type Request = {
  id: RequestId;
  kind: RequestKind;
  /** One line that says what is asked. */
  title: string;
  /** The item that waits: it has the diff of an edit, or the text of a plan. */
  item_id?: ItemId | null;
  /** What an approval would let happen. */
  action?: Action | null;
  /** The agent's own reason for asking, or a form's message. */
  reason?: string | null;
  /** The allow rules that cover just this action. An answer with scope `thread` or `always` grants them. */
  rules: Array<string>;
  choices: Array<Choice>;
  /** Of a `question`. */
  questions?: Array<Question>;
  /** The JSON Schema of a `form`'s values. */
  schema?: unknown;
  /** Which of the thread's `tools` a `tool_call` is for. */
  tool?: string | null;
  /** A `tool_call`'s arguments. */
  input?: unknown;
  /** The child thread that asks, if it is not this thread's own agent. */
  thread?: ThreadId | null;
};

export type RequestClosed = {
  request_id: RequestId;
  outcome: RequestOutcome;
  /** Why it is `unanswered`. */
  reason?: UnansweredReason | null;
  answer?: Answer | null;
  by: Decider;
  /** The id that the client gave its answer. */
  command_id?: string | null;
};

/** Names a request. */
export type RequestId = string;

export type RequestKind = "approval" | "question" | "plan" | "form" | "tool_call" | (string & {});

export type RequestOpened = {
  request: Request;
};

export type RequestOutcome = "answered" | "unanswered" | "cancelled" | (string & {});

export type Rewind = {
  /** The last turn to keep; null keeps none. */
  to_turn: TurnId | null;
};

export type Scope = "once" | "thread" | "always" | (string & {});

export type ServerInfo = {
  version: string;
  default_mode: Mode;
  /** A turn in a wider mode runs in this one. */
  max_mode: Mode;
  /** Null allows any folder. */
  workspace_roots: Array<string> | null;
  max_body_bytes: number;
  max_streams: number;
  max_live_threads: number;
};

export type SessionOrigin = "new" | "resumed" | "forked" | "handoff" | (string & {});

export type SessionStarted = {
  provider: string;
  model: string | null;
  /** The provider's own id for the session. */
  native_id: string;
  origin: SessionOrigin;
  /** Why it replaces an earlier session. */
  reason: string | null;
  /** The agent knows earlier turns only as far as a handoff tells them. */
  context_lost: boolean;
  capabilities: Capabilities;
};

export type SettingType = "text" | "number" | "boolean" | "choice" | "secret" | (string & {});

/** A message of the stream about all threads. */
export type StatusEvent = {
  type: "snapshot";
  threads: Array<Thread>;
} | {
  type: "thread.changed";
  thread: Thread;
} | {
  type: "thread.removed";
  id: ThreadId;
};

export type Support = "native" | "emulated" | (string & {});

export type TextField = "text" | "output" | (string & {});

export type Thinking = "levels" | "budget" | "switch" | "none" | (string & {});

/** A thread as it stands at `last_seq`. */
export type Thread = {
  id: ThreadId;
  /** The thread's folder: absolute, with links resolved. */
  cwd: string;
  /** After a reset there is none until the next turn: null in JSON, and empty in Rust. */
  provider: string | null;
  mode: Mode;
  /** Null leaves the choice to the provider. */
  model: string | null;
  title: string | null;
  options: ThreadOptions;
  /** Added to the agent's own instructions. */
  instructions?: string | null;
  /** The providers that take over a turn, in order, in place of the config's. */
  fallback?: Array<string> | null;
  /** The name of its persona in the config. */
  persona?: string | null;
  /** What a program outside knows it by. No other thread has the same, not even a fork. */
  thread_key?: string | null;
  /** The caller's name for the user whose thread it is. A key command is told it. */
  owner?: string | null;
  /** The git worktree that `cwd` is in, if hostler made one. Forks and delegates share it. */
  worktree?: Worktree | null;
  /** It takes no turn, and is left out of lists. */
  archived: boolean;
  /** Of a fork. */
  parent: Parent | null;
  /** Whether its agent gets the tools of delegation, in place of the config's choice. */
  delegation?: boolean | null;
  /** Of a child thread, which an agent started. */
  delegated_by?: Delegator | null;
  /** The caller's own. */
  tools?: Array<ToolSpec>;
  /** Rules for all its turns, added to the config's. */
  allow?: Array<string>;
  deny?: Array<string>;
  /** For all its turns together, beside the config's. */
  budget?: Budget | null;
  /** Only these of the config's MCP servers. */
  mcp_servers?: Array<string> | null;
  /** The caller's own data. */
  metadata?: Record<string, unknown>;
  status: ThreadStatus;
  last_outcome: Outcome | null;
  last_seq: number;
  /** How many turns have ended. */
  turns: number;
  /** Of all its ended turns, rewound ones too. Those that a fork copied count for its parent. */
  usage: Usage;
  /** The requests that wait for an answer, oldest first. */
  requests: Array<Request>;
  /** What plugins keep with it. */
  state?: Array<ThreadNote>;
  created_at: Timestamp;
  updated_at: Timestamp;
  /** When a user last sent it a prompt, or else when it was made. Lists are in this order. */
  prompted_at: Timestamp;
};

/** What is left out stays as it is. Provider, model, options and mode change only between turns. */
export type ThreadChange = {
  title?: string | null;
  archived?: boolean | null;
  /** Empty text takes it away. */
  owner?: string | null;
  /** Merged into the thread's. Null removes a key. */
  metadata?: Record<string, unknown> | null;
  /** Empty text stands for the default, here and for the model and its options. */
  provider?: string | null;
  model?: string | null;
  model_options?: Record<string, string> | null;
  mode?: Mode | null;
};

/** Names a thread. */
export type ThreadId = string;

/** Something that a plugin keeps with a thread, and has shown beside it. */
export type ThreadNote = {
  /** `PLUGIN/NAME`. A thread has one note of a kind at most. */
  kind: string;
  title: string;
  /** Plain text. */
  detail?: string | null;
  /** The name of an icon: an item kind's, or `PLUGIN/NAME`. */
  icon?: string | null;
  /** It fits the schema of its kind. */
  data?: unknown;
};

/** The body of `thread.state`. */
export type ThreadNotes = {
  /** All that the thread now has. */
  state: Array<ThreadNote>;
};

/** Overrides of the provider's config. They are dropped when the thread changes provider. */
export type ThreadOptions = {
  base_url?: string | null;
  /** The name of the variable that holds the key. */
  key_env?: string | null;
  /** The values that were chosen for the model's options, such as `thinking`. */
  model_options?: Record<string, string>;
};

export type ThreadPage = {
  data: Array<Thread>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** Later turns stay in the log, but no agent is told of them again. Files are left as they are. */
export type ThreadRewound = {
  /** The last turn that is kept; null if none is. */
  to_turn: TurnId | null;
  /** The turns that no longer count. */
  dropped: Array<TurnId>;
};

/** What stays with a thread from turn to turn. `thread.created` and `thread.updated` carry all of it. */
export type ThreadSettings = {
  /** The thread's folder: absolute, with links resolved. */
  cwd: string;
  /** After a reset there is none until the next turn: null in JSON, and empty in Rust. */
  provider: string | null;
  mode: Mode;
  /** Null leaves the choice to the provider. */
  model: string | null;
  title: string | null;
  options: ThreadOptions;
  /** Added to the agent's own instructions. */
  instructions?: string | null;
  /** The providers that take over a turn, in order, in place of the config's. */
  fallback?: Array<string> | null;
  /** The name of its persona in the config. */
  persona?: string | null;
  /** What a program outside knows it by. No other thread has the same, not even a fork. */
  thread_key?: string | null;
  /** The caller's name for the user whose thread it is. A key command is told it. */
  owner?: string | null;
  /** The git worktree that `cwd` is in, if hostler made one. Forks and delegates share it. */
  worktree?: Worktree | null;
  /** It takes no turn, and is left out of lists. */
  archived: boolean;
  /** Of a fork. */
  parent: Parent | null;
  /** Whether its agent gets the tools of delegation, in place of the config's choice. */
  delegation?: boolean | null;
  /** Of a child thread, which an agent started. */
  delegated_by?: Delegator | null;
  /** The caller's own. */
  tools?: Array<ToolSpec>;
  /** Rules for all its turns, added to the config's. */
  allow?: Array<string>;
  deny?: Array<string>;
  /** For all its turns together, beside the config's. */
  budget?: Budget | null;
  /** Only these of the config's MCP servers. */
  mcp_servers?: Array<string> | null;
  /** The caller's own data. */
  metadata?: Record<string, unknown>;
};

export type ThreadStatus = "idle" | "queued" | "running" | "needs_input" | "waiting_for_quota" | (string & {});

/** One page. Pages go from the thread's end to its start, and within a page all is oldest first. */
export type Timeline = {
  /** A turn that spans pages is on each, with that page's entries. */
  turns: Array<TimelineTurn>;
  /** The page shows the thread as it stood at this event. Follow events after it. */
  last_seq: number;
  /** The `cursor` of the page before; null at the thread's start. */
  next_cursor: string | null;
};

/** It has the place, `seq` and `time` of the event that began it. */
export type TimelineEntry = {
  seq: number;
  time: Timestamp;
} & ({
  type: "item";
  item: Item;
} | {
  type: "request";
  request: Request;
  closed: RequestClosed | null;
} | {
  type: "notice";
} & Notice | {
  type: "session";
} & SessionStarted | {
  type: "attempt";
} & AttemptStarted);

/** Once it has ended, it also has the fields of `turn.ended`. */
export type TimelineTurn = {
  id: TurnId;
  status: TurnStatus;
  /** Of its start, or of its queueing if it has not started. So is `time`. */
  seq: number;
  time: Timestamp;
  origin: TurnOrigin;
  /** The id that the client gave its prompt. */
  command_id?: string | null;
  /** On `turn.queued`: the prompt that waits. A started turn has it as its `prompt` item. */
  input?: string | null;
  /** The caller's name for whoever sent the prompt. */
  actor?: string | null;
  /** The caller's own data. */
  metadata?: Record<string, unknown> | null;
  /** It no longer counts. */
  rewound: boolean;
  /** Those that wait for an answer. */
  requests: Array<Request>;
  outcome?: Outcome;
  /** The last attempt's last top-level message; empty if there was none. */
  text?: string;
  /** The answer as JSON, if the turn had an output schema and the answer fits it. */
  output?: unknown;
  provider?: string;
  model?: string | null;
  /** The paths that completed `file_change` items changed. */
  files?: Array<string>;
  duration_ms?: number;
  usage?: Usage;
  error?: Failure | null;
  /** Empty for a turn that never left the queue. */
  attempts?: Array<Attempt>;
  entries: Array<TimelineEntry>;
};

export type Timestamp = string;

export type Todo = {
  text: string;
  status: TodoStatus;
};

export type TodoStatus = "pending" | "in_progress" | "completed" | "cancelled" | (string & {});

export type Tone = "neutral" | "accent" | "warning" | (string & {});

/** A tool that the thread's caller carries out. The agent's call opens a `tool_call` request. */
export type ToolSpec = {
  /** Up to 48 letters, digits, `-` and `_`. */
  name: string;
  /** What the model is told of it. */
  description?: string;
  /** The JSON Schema of an object. Only calls that fit it reach the caller. */
  input_schema?: Record<string, unknown>;
};

/** Once it has ended, it also has the fields of `turn.ended`. */
export type Turn = {
  id: TurnId;
  status: TurnStatus;
  /** Of its start, or of its queueing if it has not started. So is `time`. */
  seq: number;
  time: Timestamp;
  origin: TurnOrigin;
  /** The id that the client gave its prompt. */
  command_id?: string | null;
  /** On `turn.queued`: the prompt that waits. A started turn has it as its `prompt` item. */
  input?: string | null;
  /** The caller's name for whoever sent the prompt. */
  actor?: string | null;
  /** The caller's own data. */
  metadata?: Record<string, unknown> | null;
  /** It no longer counts. */
  rewound: boolean;
  /** Those that wait for an answer. */
  requests: Array<Request>;
  outcome?: Outcome;
  /** The last attempt's last top-level message; empty if there was none. */
  text?: string;
  /** The answer as JSON, if the turn had an output schema and the answer fits it. */
  output?: unknown;
  provider?: string;
  model?: string | null;
  /** The paths that completed `file_change` items changed. */
  files?: Array<string>;
  duration_ms?: number;
  usage?: Usage;
  error?: Failure | null;
  /** Empty for a turn that never left the queue. */
  attempts?: Array<Attempt>;
};

/** A prompt that is durably in its thread. */
export type TurnAccepted = {
  thread: ThreadId;
  turn: TurnId;
  /** All that the prompt causes comes after this. */
  seq: number;
  /** It joined a turn that was running. */
  steered: boolean;
};

export type TurnEnded = {
  outcome: Outcome;
  /** The last attempt's last top-level message; empty if there was none. */
  text: string;
  /** The answer as JSON, if the turn had an output schema and the answer fits it. */
  output: unknown;
  provider: string;
  model: string | null;
  /** The paths that completed `file_change` items changed. */
  files: Array<string>;
  duration_ms: number;
  usage: Usage;
  error: Failure | null;
  /** Empty for a turn that never left the queue. */
  attempts: Array<Attempt>;
};

/** Names a turn. */
export type TurnId = string;

export type TurnOrigin = "user" | "agent" | (string & {});

/** The body of `turn.queued` and `turn.started`. */
export type TurnStarted = {
  origin: TurnOrigin;
  /** The id that the client gave its prompt. */
  command_id?: string | null;
  /** On `turn.queued`: the prompt that waits. A started turn has it as its `prompt` item. */
  input?: string | null;
  /** The caller's name for whoever sent the prompt. */
  actor?: string | null;
  /** The caller's own data. */
  metadata?: Record<string, unknown> | null;
};

export type TurnStatus = "queued" | "running" | "needs_input" | "ended" | (string & {});

/** What becomes of a request that policy leaves to a person. */
export type Unanswered = "deny" | "wait";

export type UnansweredReason = "declined" | "nobody_there" | "timed_out" | (string & {});

/** A frame that nobody understood. */
export type Unhandled = {
  /** The frame's text, or its head. */
  raw: string;
  truncated: boolean;
};

/** A file that a prompt of its thread can name. */
export type Uploaded = {
  id: string;
  name: string;
  bytes: number;
};

/** What one turn used. A figure that nobody reported is null. */
export type Usage = {
  /** Cached tokens included. */
  input_tokens: number | null;
  cache_read_tokens: number | null;
  /** For an endpoint that gives no `cache_read_tokens`: the input that repeats the call before it. */
  estimated_cache_read_tokens?: number | null;
  cache_write_tokens: number | null;
  /** Reasoning included. */
  output_tokens: number | null;
  reasoning_tokens: number | null;
  cost: Cost | null;
  /** The figures may leave out some of the turn's model calls. */
  partial: boolean;
  /** The time spent in model calls, where hostler makes them itself. */
  duration_ms?: number | null;
  /** `output_tokens` over that time. */
  tokens_per_second?: number | null;
  /** Of a single call: the figures as the endpoint gave them. */
  raw?: unknown;
  /** What child threads used. It is no part of the other figures. */
  delegated?: Usage | null;
};

export type UsageGroup = "day" | "provider" | "model" | "thread" | (string & {});

/** A row of `hostler usage`. */
export type UsageTotal = {
  /** A local date, a provider, a model or a thread's id. Null for a model that the agent did not name. */
  key: string | null;
  /** A turn counts for each provider and model that worked on it. */
  turns: number;
  duration_ms: number;
  usage: Usage;
  /** The same, added up by a second group if one was asked for. */
  parts?: Array<UsageTotal>;
};

export type UsageTotalPage = {
  data: Array<UsageTotal>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** A turn's figures so far. */
export type UsageUpdate = {
  usage: Usage;
  /** How many tokens the conversation now takes. */
  context_tokens: number | null;
  context_window: number | null;
  /** The figures of the model call that has just ended, where hostler made it itself. */
  call?: Usage | null;
  /** The running attempt's share of `usage`, when that is not all of it. The host fills this in. */
  attempt?: Usage | null;
};

export type WaitingRequest = {
  thread: ThreadId;
  /** The thread's. */
  title: string | null;
  turn: TurnId | null;
  request: Request;
};

export type WaitingRequestPage = {
  data: Array<WaitingRequest>;
  /** The `cursor` of the next page; null on the last. */
  next_cursor: string | null;
};

/** A git worktree and branch of a thread's own. */
export type Worktree = {
  /** Its top folder. */
  path: string;
  branch: string;
  /** The commit that the branch began at. */
  base: string;
  /** The git folder that all of the repository's worktrees share. */
  git_dir: string;
  /** The folder in which the thread was begun. */
  origin: string;
};
