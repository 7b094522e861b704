use derive_new::new;
use derive_setters::Setters;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_with::skip_serializing_none;

use crate::{ItemId, ThreadId};

open_enum! {
    /// What sort of row an item is.
    ItemKind {
        Prompt = "prompt",
        Message = "message",
        Reasoning = "reasoning",
        Command = "command",
        FileChange = "file_change",
        FileRead = "file_read",
        Search = "search",
        Web = "web",
        Tool = "tool",
        Todos = "todos",
        Plan = "plan",
        Delegation = "delegation",
        Compaction = "compaction",
        Image = "image",
        Extension = "extension",
    }
}

open_enum! {
    /// Every status but `running` is final.
    ItemStatus {
        Running = "running",
        Completed = "completed",
        /// Also a command whose exit code is not 0.
        Failed = "failed",
        /// Refused, so it never ran.
        Denied = "denied",
        Cancelled = "cancelled",
        /// Its turn, agent or runner ended first, and how it went is not known.
        Interrupted = "interrupted",
        /// Text that a retry took back.
        Withdrawn = "withdrawn",
    }
}

open_enum! {
    /// A field of an item that can grow by deltas.
    TextField {
        Text = "text",
        Output = "output",
    }
}

/// One row of a turn.
#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Item {
    pub id: ItemId,
    pub kind: ItemKind,
    /// One line that says what the row is.
    #[new(default)]
    pub title: String,
    /// The name of an icon: a kind's, or `PLUGIN/NAME`. By default that of its own kind.
    #[new(default)]
    pub icon: String,
    #[new(value = "ItemStatus::Running")]
    pub status: ItemStatus,
    /// The delegation that this item is part of.
    #[new(default)]
    pub parent: Option<ItemId>,
    /// It may end after its turn.
    #[new(default)]
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub background: bool,
    #[new(default)]
    #[serde(flatten)]
    pub fields: ItemFields,
    /// An `image`'s content; else all of `output`, when that is only the head.
    #[new(default)]
    pub blob: Option<Blob>,
    /// All of `input`, when that is only the head of its JSON.
    #[new(default)]
    pub input_blob: Option<Blob>,
}

/// The fields that depend on an item's kind.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct ItemFields {
    /// Of a `prompt`, `message`, `reasoning` or `plan`. Always whole.
    pub text: Option<String>,
    /// A `command`'s shell line, without the wrapper that the agent runs it in.
    pub command: Option<String>,
    pub cwd: Option<String>,
    pub exit_code: Option<i32>,
    /// What a command or any other tool gave back.
    pub output: Option<String>,
    /// Of a `file_change`.
    pub changes: Option<Vec<FileChange>>,
    /// What a `file_read` or `search` looks at, or where an `image` is.
    pub path: Option<String>,
    /// A tool's name; `server.tool` for an MCP tool.
    pub tool: Option<String>,
    /// A tool's arguments.
    pub input: Option<Value>,
    /// Of a `todos` item: the whole list as it now stands.
    pub todos: Option<Vec<Todo>>,
    /// The files that came with a `prompt`.
    pub attachments: Option<Vec<Attachment>>,
    /// The child thread that does a `delegation`'s work. An agent's own sub-agent has none.
    pub thread: Option<ThreadId>,
    /// Which of its plugin's kinds an `extension` is, as `PLUGIN/NAME`.
    pub extension: Option<String>,
    /// Plain text to show under an `extension`'s title.
    pub detail: Option<String>,
    /// An `extension`'s own, which fits the schema of its kind.
    pub data: Option<Value>,
}

open_enum! {
    /// How far a to-do has come.
    TodoStatus {
        Pending = "pending",
        InProgress = "in_progress",
        Completed = "completed",
        Cancelled = "cancelled",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Todo {
    #[new(into)]
    pub text: String,
    pub status: TodoStatus,
}

/// A file, as it was when its prompt was accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Attachment {
    #[new(into)]
    pub path: String,
    pub blob: Blob,
}

open_enum! {
    /// What happens to a file.
    ChangeKind {
        Add = "add",
        Update = "update",
        Delete = "delete",
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new, Setters)]
#[setters(prefix = "with_", into)]
#[non_exhaustive]
pub struct FileChange {
    #[new(into)]
    pub path: String,
    pub kind: ChangeKind,
    /// A unified diff, with its `---` and `+++` lines.
    #[new(into)]
    pub diff: String,
    /// The new path of a renamed file.
    #[new(default)]
    pub moved_to: Option<String>,
    /// All of `diff`, when that is only the head.
    #[new(default)]
    pub blob: Option<Blob>,
}

/// A large value, stored beside the thread's log.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema, new)]
#[non_exhaustive]
pub struct Blob {
    #[new(into)]
    pub id: String,
    pub bytes: u64,
    #[new(into)]
    pub media_type: String,
}
