//! What the script needs from a request, whichever API it came by.

use serde::Deserialize;

use super::tools::Tool;

pub(super) struct Conversation {
    pub(super) model: Option<String>,
    pub(super) streamed: bool,
    pub(super) history: Vec<Entry>,
    pub(super) tools: Vec<Tool>,
}

pub(super) enum Entry {
    /// One block of text from the user.
    User(String),
    ToolResult(String),
    /// The model's own reasoning, come back with the signature that it was given.
    Thought(String),
}

impl Conversation {
    pub(super) fn has_tool_result(&self) -> bool {
        self.history.iter().any(|entry| matches!(entry, Entry::ToolResult(_)))
    }
}

/// Content as most of the APIs allow it: a string, or a list of parts.
#[derive(Deserialize)]
#[serde(untagged, expecting = "content must be a string or a list of parts")]
pub(super) enum Content<P = Part> {
    Text(String),
    Parts(Vec<P>),
}

#[derive(Deserialize)]
pub(super) struct Part {
    /// Absent from images and the like.
    /// Codex 0.177.3 passes a sub-agent's task on as encrypted, just as the model gave it.
    #[serde(alias = "encrypted_content")]
    text: Option<String>,
}

impl Content {
    pub(super) fn texts(self) -> Vec<String> {
        match self {
            Self::Text(text) => vec![text],
            Self::Parts(parts) => parts.into_iter().filter_map(|part| part.text).collect(),
        }
    }
}

impl Entry {
    pub(super) fn user(content: Option<Content>) -> impl Iterator<Item = Self> {
        content.into_iter().flat_map(Content::texts).map(Self::User)
    }

    pub(super) fn tool_result(content: Option<Content>) -> Self {
        Self::ToolResult(content.map(Content::texts).unwrap_or_default().join("\n"))
    }
}
