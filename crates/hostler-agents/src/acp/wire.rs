//! The parts of ACP's messages that hostler reads. As in ACP's own SDK, an optional field or a list entry of the
//! wrong shape counts as absent.

use std::borrow::Cow;

use hostler_protocol::Timestamp;
use hostler_provider::rpc::Id;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::lenient::{or_default, readable};

macro_rules! lenient {
    ($($item:item)+) => {$(
        #[serde_with::apply(
            Option => #[serde(default, deserialize_with = "or_default")],
            Vec => #[serde(default, deserialize_with = "readable")],
        )]
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        $item
    )+};
}

// The handshake.
lenient! {
    pub(super) struct Initialized {
        pub(super) protocol_version: Option<u64>,
        pub(super) agent_capabilities: Option<AgentCapabilities>,
        pub(super) auth_methods: Vec<AuthMethod>,
    }

    #[derive(Default)]
    pub(super) struct AgentCapabilities {
        pub(super) load_session: Option<bool>,
        pub(super) session_capabilities: Option<SessionCapabilities>,
    }

    #[derive(Default)]
    pub(super) struct SessionCapabilities {
        pub(super) fork: Option<Offered>,
        pub(super) resume: Option<Offered>,
    }

    pub(super) struct Offered {}

    pub(super) struct AuthMethod {
        pub(super) id: Option<String>,
        pub(super) name: String,
        pub(super) description: Option<String>,
    }

    #[derive(Default)]
    pub(super) struct SessionOpened {
        pub(super) session_id: Option<String>,
        pub(super) config_options: Vec<ConfigOption>,
        /// Like `session/set_model`, this has left the schema but not the agents.
        pub(super) models: Option<Models>,
        pub(super) modes: Option<Modes>,
    }

    pub(super) struct Modes {
        pub(super) current_mode_id: Option<String>,
    }

    pub(super) struct ConfigOption {
        pub(super) id: String,
        pub(super) category: Option<String>,
        pub(super) current_value: Option<String>,
        pub(super) options: Vec<ConfigChoice>,
    }

    /// A value, or a group of them.
    pub(super) struct ConfigChoice {
        pub(super) value: Option<String>,
        pub(super) name: Option<String>,
        pub(super) options: Vec<ConfigChoice>,
    }

    pub(super) struct Models {
        pub(super) current_model_id: Option<String>,
        pub(super) available_models: Vec<Model>,
    }

    pub(super) struct Model {
        pub(super) model_id: String,
        pub(super) name: Option<String>,
    }

    pub(super) struct Commands {
        pub(super) available_commands: Vec<SlashCommand>,
    }

    pub(super) struct SlashCommand {
        pub(super) name: String,
    }
}

// Stored sessions.
lenient! {
    pub(super) struct SessionPage {
        pub(super) sessions: Vec<StoredSession>,
        pub(super) next_cursor: Option<String>,
    }

    pub(super) struct StoredSession {
        pub(super) session_id: String,
        pub(super) cwd: String,
        pub(super) title: Option<String>,
        pub(super) updated_at: Option<Timestamp>,
    }
}

// A turn.
lenient! {
    #[derive(Default)]
    pub(super) struct PromptResponse {
        pub(super) stop_reason: Option<String>,
        pub(super) usage: Option<Tokens>,
        #[serde(rename = "_meta")]
        pub(super) meta: Option<ResponseMeta>,
    }

    pub(super) struct ResponseMeta {
        pub(super) usage: Option<Tokens>,
    }

    pub(super) struct Tokens {
        pub(super) input_tokens: u64,
        pub(super) output_tokens: u64,
        pub(super) total_tokens: Option<u64>,
        #[serde(alias = "reasoningTokens")]
        pub(super) thought_tokens: Option<u64>,
        pub(super) cached_read_tokens: Option<u64>,
        #[serde(alias = "cacheCreationTokens")]
        pub(super) cached_write_tokens: Option<u64>,
    }

    pub(super) struct UsageUpdate {
        pub(super) used: Option<u64>,
        pub(super) size: Option<u64>,
        pub(super) cost: Option<Cost>,
    }

    pub(super) struct Cost {
        pub(super) amount: f64,
        pub(super) currency: String,
    }

    /// A new call or a change to one: a field that is absent stays as it was.
    pub(super) struct ToolCall {
        pub(super) tool_call_id: Option<String>,
        pub(super) title: Option<String>,
        pub(super) name: Option<String>,
        pub(super) kind: Option<ToolKind>,
        pub(super) status: Option<ToolStatus>,
        pub(super) content: Vec<ToolContent>,
        pub(super) locations: Vec<Location>,
        pub(super) raw_input: Option<Value>,
        pub(super) raw_output: Option<Value>,
    }

    pub(super) struct Location {
        pub(super) path: String,
    }

    pub(super) struct PermissionRequest {
        pub(super) session_id: Option<String>,
        pub(super) tool_call: Value,
        pub(super) options: Vec<PermissionOption>,
    }

    pub(super) struct PermissionOption {
        pub(super) option_id: String,
        pub(super) kind: OptionKind,
    }

    pub(super) struct CancelRequest {
        pub(super) request_id: Id,
    }

    /// A list of things to do.
    pub(super) struct Plan {
        #[serde(alias = "todos")]
        pub(super) entries: Vec<PlanEntry>,
        /// The entries change those with their ids, and the others stay.
        pub(super) merge: Option<bool>,
    }

    pub(super) struct PlanEntry {
        pub(super) id: Option<String>,
        pub(super) content: String,
        pub(super) status: String,
    }

    pub(super) struct ContentUpdate {
        pub(super) content: Block,
    }

    pub(super) struct Notice {
        pub(super) title: String,
        pub(super) description: Option<String>,
    }
}

impl PromptResponse {
    /// `usage` is not yet stable in ACP, so some agents keep it in `_meta`.
    pub(super) fn tokens(&self) -> Option<&Tokens> {
        self.usage.as_ref().or_else(|| self.meta.as_ref()?.usage.as_ref())
    }
}

/// `other` is left out, so that it reads as absent like any kind that is unknown.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolKind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Fetch,
}

/// Only the final ones: agents differ in what `pending` and `in_progress` mean.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum ToolStatus {
    Completed,
    Failed,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum OptionKind {
    AllowOnce,
    RejectOnce,
    RejectAlways,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum ToolContent {
    Content { content: Block },
    Diff(Diff),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Diff {
    pub(super) path: String,
    pub(super) old_text: Option<String>,
    pub(super) new_text: String,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub(super) enum Block {
    Text {
        text: String,
    },
    Image {
        #[serde(rename = "mimeType")]
        media_type: String,
        data: String,
    },
}

/// The params of `session/update`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Notification<'a, Update> {
    #[serde(borrow)]
    pub(super) session_id: Cow<'a, str>,
    pub(super) update: Update,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct UpdateTag {
    pub(super) session_update: String,
}

/// A whole frame that holds a piece of text. Nearly all frames do, so it is read in one pass and borrows.
#[derive(Deserialize)]
pub(super) struct ChunkFrame<'a> {
    /// Present only if the agent wants an answer.
    pub(super) id: Option<IgnoredAny>,
    #[serde(rename = "method")]
    _method: ChunkMethod,
    #[serde(borrow)]
    pub(super) params: Notification<'a, Chunk<'a>>,
}

#[derive(Deserialize)]
enum ChunkMethod {
    #[serde(rename = "session/update")]
    SessionUpdate,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Chunk<'a> {
    pub(super) session_update: ChunkKind,
    #[serde(borrow)]
    pub(super) message_id: Option<&'a RawValue>,
    #[serde(borrow)]
    pub(super) content: ChunkContent<'a>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub(super) enum ChunkKind {
    #[serde(rename = "agent_message_chunk")]
    Message,
    #[serde(rename = "agent_thought_chunk")]
    Thought,
}

/// Of the content blocks, only a text has this field.
#[derive(Deserialize)]
pub(super) struct ChunkContent<'a> {
    #[serde(borrow)]
    pub(super) text: Cow<'a, str>,
}
