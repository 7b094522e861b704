//! A line of a session's file, and which of its words are the user's.

use serde::Deserialize;

use crate::claude::wire::{Block, Content, Message};

/// Text that begins so was put in the user's role by Claude Code or an editor.
const INJECTED: &[&str] = &[
    "<bash-stderr>",
    "<bash-stdout>",
    "<ide_",
    "<local-command-",
    "<system-reminder>",
    "<task-notification>",
    "<teammate-message",
    "<user-prompt-submit-hook>",
];
const INTERRUPTION: &str = "[Request interrupted by user";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub cwd: Option<String>,
    pub custom_title: Option<String>,
    pub ai_title: Option<String>,
    pub api_error_status: Option<u16>,
    /// Why a tool did not run, or not to its end.
    pub tool_denial_kind: Option<String>,
    message: Option<Message>,
    attachment: Option<Attachment>,
    is_meta: bool,
    is_sidechain: bool,
    is_compact_summary: bool,
    row_source: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Attachment {
    /// `prompt` for one that joined a running turn.
    command_mode: Option<String>,
    prompt: Content,
    is_meta: bool,
}

pub(super) enum Said {
    Prompt(String),
    Steer(String),
    /// A `/command` or a `!command`, which may or may not be meant for the model.
    Command(String),
    Summary(String),
    Interruption,
}

impl Entry {
    pub(super) fn said(self) -> Option<Said> {
        if self.is_meta || self.is_sidechain {
            return None;
        }
        if let Some(it) = self.attachment {
            let is_steer = it.command_mode.as_deref() == Some("prompt") && !it.is_meta;
            return own_words(it.prompt).filter(|_| is_steer).map(Said::Steer);
        }
        let text = own_words(self.message.filter(|_| self.kind == "user")?.content)?;
        Some(match command(&text) {
            _ if self.is_compact_summary => Said::Summary(text),
            _ if text.starts_with(INTERRUPTION) => Said::Interruption,
            _ if self.row_source.as_deref() == Some("harness") => return None,
            Some(command) => Said::Command(command),
            None => Said::Prompt(text),
        })
    }
}

fn own_words(content: Content) -> Option<String> {
    let mut texts = Vec::new();
    for block in content.into_blocks() {
        match block {
            Block::Text { text } if !INJECTED.iter().any(|tag| text.starts_with(tag)) => {
                texts.push(text);
            }
            Block::Image { .. } => texts.push("[image]".to_owned()),
            // Text beside a result is a note to the model.
            Block::ToolResult(_) => return None,
            _ => {}
        }
    }
    (!texts.is_empty()).then(|| texts.join("\n"))
}

/// As it was typed.
fn command(text: &str) -> Option<String> {
    let inside = |tag: &str| {
        Some(text.split_once(&format!("<{tag}>"))?.1.rsplit_once(&format!("</{tag}>"))?.0)
    };
    if text.starts_with("<bash-input>") {
        return Some(format!("!{}", inside("bash-input")?));
    }
    let name = inside("command-name").filter(|_| text.starts_with("<command-"))?;
    Some(format!("{name} {}", inside("command-args").unwrap_or_default()).trim_end().to_owned())
}
